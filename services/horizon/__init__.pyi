from .combine import NoHorizon as NoHorizon, find_horizon as find_horizon
from .delivery import Delivery as Delivery
from .exports import OUTPUTS as OUTPUTS, write_horizon as write_horizon
from .photo import PhotoJob as PhotoJob
from .photo_view import PhotoChoices as PhotoChoices
from .picture import azimuth_ticks as azimuth_ticks, horizon_figure as horizon_figure
from .result import Horizon as Horizon
from .series import Series as Series, at_columns as at_columns, quantiles as quantiles, spread_evenly as spread_evenly
from .spots import Spot as Spot, combine_photos as combine_photos, deliver_spot as deliver_spot
from .spots import group_spots as group_spots, write_spots as write_spots
from .sunshine import SunMonth as SunMonth, sun_hours as sun_hours, sun_paths as sun_paths
from .sunshine import YEAR as YEAR, SunDays as SunDays, SunPath as SunPath, sun_days as sun_days
