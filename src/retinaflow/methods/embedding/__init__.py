"""Any picture with a label, described by a pretrained network."""
