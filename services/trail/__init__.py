"""Following a trail through colour frames, by swarm saliency (Santana et al., J. Field Robotics 30(1), 2013)."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
