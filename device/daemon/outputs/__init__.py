"""The parts that take messages out of the daemon."""
