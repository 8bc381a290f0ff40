"""The data folder: a SQLite catalogue, and ordinary files whose checksums it holds."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
