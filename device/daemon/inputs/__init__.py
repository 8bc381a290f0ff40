"""The parts that read devices."""
