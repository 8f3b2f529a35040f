"""Generated eyes, for the demo, the tests and the benchmarks."""
