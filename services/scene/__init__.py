"""What is in a picture: how likely each part of it is sky, trail or water."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
