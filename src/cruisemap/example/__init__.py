"""A simulated basin, for the example study, the tests and the benchmarks."""
