"""The report's part on differences between groups, changes and repeatability."""
