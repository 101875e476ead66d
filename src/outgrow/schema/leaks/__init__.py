"""Columns that must not be features, because they repeat the gold or were written by the teacher."""
