"""Course and heading from one or two GPS receivers, live and after the flight."""
