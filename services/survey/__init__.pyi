from .plan_files import Programme as Programme, write_plans as write_plans
from .plan_picture import plan_figure as plan_figure
from .planner import Flight as Flight
from .sorties import Limits as Limits, Scheduler as Scheduler, Sortie as Sortie, lost_share as lost_share
from .transects import MAX_LEGS as MAX_LEGS, Legs as Legs, Survey as Survey, read_survey as read_survey
