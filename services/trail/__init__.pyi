from .base import Tracker as Tracker
from .learnt import LearntTracker as LearntTracker
from .live import develop as develop, next_exposure_s as next_exposure_s
from .overlay import draw_overlay as draw_overlay
from .result import Trail as Trail, View as View
from .run import METHODS as METHODS, Settings as Settings, track_frames as track_frames
from .tracker import TrailTracker as TrailTracker, UncheckedTracker as UncheckedTracker
