"""Features of any picture from a frozen, pretrained vision transformer."""
