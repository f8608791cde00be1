"""Trains the default method: a policy by reinforcement, and a trunk that recognises the teammate."""
