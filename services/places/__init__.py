"""Recognising places: descriptors, a map, learnt feature weights, sequences and a skyline compass."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
