from .draft import write_draft as write_draft
from .items import Finder as Finder
from .results import SHOWN as SHOWN, write_results as write_results
from .run import Settings as Settings, run_study as run_study
from .selection import folders_of as folders_of, in_windows as in_windows, labelled_items as labelled_items
from .simulate import DAYS as DAYS, LABEL_COLUMNS as LABEL_COLUMNS, times_of as times_of, write_days as write_days
from .windows import Window as Window, parse_window as parse_window
