from .bracket import Hdr as Hdr, fuse_bracket as fuse_bracket, fuse_sites as fuse_sites
from .folder import LISTING as LISTING, find_listing as find_listing, read_bracket as read_bracket
from .frames import Bracket as Bracket
from .fusion import bracket_levels as bracket_levels, fuse_files as fuse_files
from .linear import fuse as fuse, straightened as straightened
from .response import sample_pixels as sample_pixels
from .sensor import MAX_BEND as MAX_BEND, SensorCalibration as SensorCalibration, mend_pixels as mend_pixels
