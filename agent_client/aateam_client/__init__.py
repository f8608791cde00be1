"""Connections to an aateam server."""
