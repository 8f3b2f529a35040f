"""Pixel features from which any kind of lesion can be learnt, and outlines from log odds."""
