"""The one pipeline and the ledger of gold, with the estimators and the run folder as its two ways in."""
