"""The plan of a run, and the jobs that carry it out."""
