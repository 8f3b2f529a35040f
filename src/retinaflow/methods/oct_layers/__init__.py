"""AMD and DME from the layers of SD-OCT."""
