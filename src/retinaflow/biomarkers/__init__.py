"""The statistics of a biomarker paper: differences between groups, changes and repeatability."""
