"""Course and heading from one or two GPS receivers, live and after the flight."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
