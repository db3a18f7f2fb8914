"""A simulated cluster and a throwaway broker, for the demo, tests and benchmarks."""
