"""Agent Gateway: a self-hosted agent for a home server."""

import os

# gRPC's fork handlers crash child processes that start while an RPC is in flight.
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
os.environ.setdefault("GRPC_VERBOSITY", "ERROR")
