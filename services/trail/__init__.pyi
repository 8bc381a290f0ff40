from .live import develop as develop, next_exposure_s as next_exposure_s
from .result import View as View
from .run import METHODS as METHODS, Settings as Settings, track_frames as track_frames
from .sources import Video as Video, open_frames as open_frames
from .tracker import TrailTracker as TrailTracker
