"""Lesions against healthy tissue, region by region, in colour and hyper-spectral pictures."""
