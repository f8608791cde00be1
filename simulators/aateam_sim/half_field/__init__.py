"""The embedded 2v2 half field. Importing `teammates` alone does not load Numba."""
