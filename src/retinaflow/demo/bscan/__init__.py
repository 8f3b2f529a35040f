"""Generated B-scans as varied as real ones, on which the OCT network is fitted and tested."""
