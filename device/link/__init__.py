"""The link: all that leaves the unit over a network. It is a program of its own, so it can tell of a dead daemon."""
