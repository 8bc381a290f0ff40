from .align import align_between as align_between
from .clock import find_offset as find_offset
from .formats import write_bearings as write_bearings, write_places as write_places
from .legs import find_gaps as find_gaps, find_legs as find_legs
from .live import LiveBearing as LiveBearing
from .model import MAX_GAP_S as MAX_GAP_S
from .nmea import bearing_sentences as bearing_sentences
from .picture import alignment_figure as alignment_figure
from .plane import Plane as Plane, azimuth_of as azimuth_of, cartesian_m as cartesian_m, geodetic_deg as geodetic_deg
from .plane import towards as towards
from .result import Alignment as Alignment
from .rows import MAX_STEP_S as MAX_STEP_S, Bearings as Bearings
from .shots import Shots as Shots
from .sources import folder_tracks as folder_tracks, read_tracks as read_tracks
from .vehicle import VEHICLES as VEHICLES, Vehicle as Vehicle, given_vehicle as given_vehicle
from .wind import Wind as Wind, given_wind as given_wind
