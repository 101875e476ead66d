"""One class for each kind of column: what it learns from the training rows, and the numbers it gives."""
