"""Measures serving beside its peers. Run `python -m benchmarks.serving --help` in the checkout."""
