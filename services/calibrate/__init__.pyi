from .sightings import listed_shots as listed_shots, sight_sun as sight_sun, stored_shots as stored_shots
from .sightings import stored_view as stored_view
from .sources import Cover as Cover, FileSource as FileSource, LiveSource as LiveSource, Source as Source
from .steps import Sources as Sources, Step as Step, view as view
