"""Serves bundles over gRPC and keeps the state of each agent."""
