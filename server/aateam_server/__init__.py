"""Serves bundles over gRPC and keeps the state of each agent."""

import os

# gRPC's C core would otherwise print its own account of errors that we report in one line.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")
