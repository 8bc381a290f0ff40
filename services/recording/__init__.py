"""A data folder's contents as the methods' own types: images, panoramas, calibrations and bearings."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
