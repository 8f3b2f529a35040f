"""Choroidal neovascularisation in fluorescein angiograms."""
