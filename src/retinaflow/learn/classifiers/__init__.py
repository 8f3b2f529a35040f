"""Classifiers for tables of features: `catalogue` names them, `fitting` fits and applies them."""
