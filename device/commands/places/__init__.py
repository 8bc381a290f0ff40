"""`skyseam places`."""

from skyseam.device.commands.common import group
from skyseam.device.commands.places.compass import compass
from skyseam.device.commands.places.features import features
from skyseam.device.commands.places.match import loops, make_map, match

places = group(
    "places",
    "Recognise places, close loops and find a heading from the skyline.",
    "skyseam places match summer/ winter/ --sequence --out matches.csv",
    [match, loops, make_map, features, compass],
)
