from .folder import DataFolder as DataFolder, skyline_cells as skyline_cells
from .portable import PortableCapture as PortableCapture
from .repair import repair_folder as repair_folder
from .collecting import collect_folder as collect_folder
