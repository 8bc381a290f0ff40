from .combine import Horizon as Horizon, NoHorizon as NoHorizon, find_horizon as find_horizon
from .exports import write_horizon as write_horizon
from .picture import azimuth_ticks as azimuth_ticks, horizon_figure as horizon_figure
from .series import Series as Series, at_columns as at_columns, quantiles as quantiles, spread_evenly as spread_evenly
from .sunshine import SunMonth as SunMonth, sun_hours as sun_hours, sun_paths as sun_paths
from .sunshine import YEAR as YEAR, SunDays as SunDays, SunPath as SunPath, sun_days as sun_days
