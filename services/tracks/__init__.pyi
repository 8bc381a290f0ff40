from .gimbal import pix4d_angles_deg as pix4d_angles_deg
from .photos import Photos as Photos
from .log import CHUNK_BYTES as CHUNK_BYTES, Choices as Choices, distances_m as distances_m
from .read import read_log as read_log
from .read import read_track as read_track
from .series import Series as Series
from .headings import ALIASES as ALIASES
from .table import read_times as read_times
from .track import HEADING_SIGMA_DEG as HEADING_SIGMA_DEG, Track as Track, angles_at as angles_at, within as within
