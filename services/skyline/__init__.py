"""Telling sky from ground, and the line between them."""
