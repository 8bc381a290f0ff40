"""From two sensors behind a mirror to one panorama, and the calibration of each step."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
