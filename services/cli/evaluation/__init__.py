"""The parts of `gateway eval`."""
