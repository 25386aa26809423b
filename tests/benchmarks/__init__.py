"""Speed, with funtree and its peers timed in one run: `python -m tests.benchmarks`."""
