"""The analysis of Differt and Möller (2016): which separator of sky from ground does best on labelled images."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
