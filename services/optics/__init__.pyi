from .automatic import self_calibrate as self_calibrate
from .calibration import Calibration as Calibration
from .circle import CircleFit as CircleFit, find_circle as find_circle, full_frame_circle as full_frame_circle
from .circle import fit_fisheye as fit_fisheye
from .darks import fit_darks as fit_darks
from .fisheye import LENSES as LENSES, Circle as Circle, Fisheye as Fisheye, Lens as Lens
from .flat import fit_flat as fit_flat
from .focus import focus_score as focus_score
from .linearity import fit_linearity as fit_linearity
from .mirror import BOTTOM_DEG as BOTTOM_DEG, TOP_DEG as TOP_DEG, Attitude as Attitude, Mirror as Mirror
from .north import NorthFit as NorthFit, find_sun as find_sun, fit_landmarks as fit_landmarks
from .north import fit_sun_path as fit_sun_path
from .panorama import Panorama as Panorama
from .pictures import draw_focus as draw_focus
from .planes import as_photo as as_photo, rms as rms, sample as sample, within as within
from .registration import fit_registration as fit_registration
from .ring import fit_ring as fit_ring
from .similarity import Registration as Registration
from .sphere import Sphere as Sphere, pose_matrix as pose_matrix, shot_area as shot_area, tagged_sphere as tagged_sphere
from .struts import find_struts as find_struts
from .unwrap import Unwrapper as Unwrapper
from .north import MOST_LANDMARK_RESIDUAL_DEG as MOST_LANDMARK_RESIDUAL_DEG, fit_turn as fit_turn
from .reproject import Geometry as Geometry, Reprojection as Reprojection
