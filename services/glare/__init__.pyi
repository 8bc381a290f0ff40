from .era5 import describe_era5 as describe_era5, missing_variables as missing_variables
from .examples import UNLABELLED as UNLABELLED, read_examples as read_examples
from .features import IMAGE_FEATURES as IMAGE_FEATURES, view_features as view_features
from .foresee import GRADES as GRADES, Mount as Mount, glare_ahead as glare_ahead
from .frames import COLUMNS as COLUMNS, describe_frame as describe_frame, overlay_path as overlay_path
from .model import load_model as load_model, load_predictor as load_predictor, save_model as save_model
from .foresee import MAX_HEADING_SIGMA_DEG as MAX_HEADING_SIGMA_DEG, known_heading_deg as known_heading_deg
from .pointing import ANGLES as ANGLES, LENS as LENS, Exposures as Exposures, gimbal_views as gimbal_views
