"""AMD and other disease from the texture of en-face OCTA images."""
