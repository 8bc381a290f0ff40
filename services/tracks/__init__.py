"""Tracks as people have them: NMEA, GPX, IGC, CSV, autopilots' logs and geotagged photos."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
