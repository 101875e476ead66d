"""Typed columns into a matrix of features."""
