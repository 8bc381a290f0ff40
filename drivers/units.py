"""Units, in metres and seconds."""

DAY_S = 86_400
KNOT_MPS = 1852 / 3600
