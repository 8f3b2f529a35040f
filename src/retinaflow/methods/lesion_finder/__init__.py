"""Trace lesions in a few scans, and have them outlined in the rest."""
