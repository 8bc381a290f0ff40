"""The data folder: a SQLite catalogue, and ordinary files whose checksums it holds."""
