from .gimbal import pix4d_angles_deg as pix4d_angles_deg
from .log import Choices as Choices, distances_m as distances_m
from .photos import Photos as Photos
from .read import CHUNK_BYTES as CHUNK_BYTES, read_geotags as read_geotags, read_log as read_log
from .read import read_track as read_track
from .series import Series as Series
from .table import ALIASES as ALIASES, read_times as read_times
from .track import HEADING_SIGMA_DEG as HEADING_SIGMA_DEG, Track as Track
