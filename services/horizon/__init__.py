"""One horizon from a station's many skylines, and what follows from it."""
