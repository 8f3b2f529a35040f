"""OCT: from B-scans to boundaries, lesions and features. Rows run from vitreous to choroid."""
