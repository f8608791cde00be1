"""Builds PLASTIC-Policy from the teachers and recordings of an AATEAM run."""
