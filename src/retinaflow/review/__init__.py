"""The page on which every scan is seen and corrected, and its server."""
