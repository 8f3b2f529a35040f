"""What the user describes: config, sample sheets, cohorts and their quality."""
