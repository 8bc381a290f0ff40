"""Tracks as people have them: NMEA, GPX, IGC, CSV and geotagged photos."""
