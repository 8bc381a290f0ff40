from .effort import Transects as Transects
from .gis import load_shapely as load_shapely
from .marks import read_marks as read_marks
from .plan_files import Programme as Programme, write_plans as write_plans
from .plan_picture import plan_figure as plan_figure
from .planner import Flight as Flight
from .results import TABLES as TABLES, Camera as Camera, Results as Results, plane_of as plane_of
from .sorties import Limits as Limits, Scheduler as Scheduler, Sortie as Sortie, lost_share as lost_share
from .tagging import tag_photos as tag_photos, write_geo_txt as write_geo_txt
from .transects import MAX_LEGS as MAX_LEGS, Legs as Legs, Survey as Survey, read_survey as read_survey
