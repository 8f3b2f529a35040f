"""En-face OCT angiograms: texture, rings, vessels and the avascular zone."""
