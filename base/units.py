"""Units, in metres and seconds."""

DAY_S = 86_400
SOLAR_S_PER_DEG = DAY_S / 360  # how much earlier noon comes, a degree to the east
KNOT_MPS = 1852 / 3600
