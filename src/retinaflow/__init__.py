"""From retinal scans and a spreadsheet to a classifier, its honest accuracy and a report."""
