"""Splits, searches, ensembles and statistics, on arrays alone."""
