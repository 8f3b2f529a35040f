"""Fluorescein angiograms: registration, leakage and lesions."""
