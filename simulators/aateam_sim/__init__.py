"""Simulators that need nothing outside Python."""
