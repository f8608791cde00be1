"""Real Half Field Offense: finds it, runs its matches and plays in them."""

from aateam_client.hfo.matches import HfoMatches

__all__ = ["HfoMatches"]
