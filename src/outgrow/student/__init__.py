"""The estimators, the weak stage and the gold stage."""
