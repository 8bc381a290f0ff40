from .catalogue import ORIGINAL as ORIGINAL, NothingStored as NothingStored, reading as reading
from .codec import PNG_OPTIONS as PNG_OPTIONS, decode_log_image as decode_log_image
from .codec import encode_log_image as encode_log_image, encode_mask as encode_mask
from .collect import copy_folder as copy_folder
from .editions import EditionWriter as EditionWriter, Extracted as Extracted
from .folder import StoredCapture as StoredCapture, StoredFolder as StoredFolder
from .lock import FolderInUse as FolderInUse, is_locked as is_locked
from .nmea_log import NmeaLogs as NmeaLogs
from .period import ALWAYS as ALWAYS, FAR_S as FAR_S, Period as Period
from .records import ClockChange as ClockChange, NewCapture as NewCapture, NewFile as NewFile, Received as Received
from .records import Record as Record, Run as Run, Stamp as Stamp
from .selection import Selection as Selection
from .slots import STORED as STORED, SUN_TOO_LOW as SUN_TOO_LOW, Stretch as Stretch
from .slots import UNDER_WAY_S as UNDER_WAY_S, daylight_slots as daylight_slots, undated_captures as undated_captures
from .stored import StoredFile as StoredFile, calibration_kind as calibration_kind, calibration_path as calibration_path
from .stored import checked_path as checked_path, store_file as store_file
from .summary import FolderSummary as FolderSummary, last_rows as last_rows, last_skyline as last_skyline
from .summary import open_faults as open_faults, recent_events as recent_events, summarise as summarise
from .verify import check_catalogue as check_catalogue, check_files as check_files, count_files as count_files
from .writer import CRASH as CRASH, DISK_ERRORS as DISK_ERRORS, POWER_CUT as POWER_CUT, StoreWriter as StoreWriter
from .writer import capture_stem as capture_stem, is_damage as is_damage
