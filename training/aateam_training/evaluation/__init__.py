"""Plays methods beside teammates, and sums up the counts in tables and figures."""
