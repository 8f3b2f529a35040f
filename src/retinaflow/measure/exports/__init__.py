"""Pictures as devices export them, put right: `examine` decides, and a `Correction` applies."""
