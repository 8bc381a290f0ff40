"""The names of the unit's sky cameras and receivers."""

BANDS: tuple[str, ...] = ("uv", "green")
ROLES: tuple[str, ...] = ("outside", "inside")
