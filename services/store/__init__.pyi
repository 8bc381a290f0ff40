from .aside import REPAIR_WANTED as REPAIR_WANTED, waiting_catalogues as waiting_catalogues
from .aside import remove_catalogue as remove_catalogue
from .backfill import runs_without_journal as runs_without_journal, write_missing_journals as write_missing_journals
from .catalogue import ORIGINAL as ORIGINAL, NothingStored as NothingStored, reading as reading
from .catalogue import CatalogueDamaged as CatalogueDamaged, is_damage as is_damage
from .codec import decode_log_image as decode_log_image, encode_png as encode_png
from .codec import encode_log_image as encode_log_image, encode_mask as encode_mask
from .collect import copy_folder as copy_folder, copy_for_repair as copy_for_repair, files_to_copy as files_to_copy
from .description import Description as Description, describe_png as describe_png, described as described
from .editions import EditionWriter as EditionWriter, Extracted as Extracted
from .fetch import Fetch as Fetch
from .folder import StoredCapture as StoredCapture, StoredFolder as StoredFolder
from .held import forget_draft as forget_draft, write_draft as write_draft
from .held import Held as Held, forget_held as forget_held, held_runs as held_runs, hold as hold, take_room as take_room
from .ledger import Ledger as Ledger
from .lock import FolderInUse as FolderInUse, is_locked as is_locked
from .lock import take_lock as take_lock
from .names import capture_stem as capture_stem, parse_name as parse_name
from .opening import CatalogueChanged as CatalogueChanged, missed_its_check as missed_its_check
from .period import ALWAYS as ALWAYS, FAR_S as FAR_S, Period as Period
from .rebuild import Rebuild as Rebuild, Repaired as Repaired, install_rebuilt as install_rebuilt
from .records import ClockChange as ClockChange, NewCapture as NewCapture, NewFile as NewFile, Received as Received
from .records import Record as Record, Run as Run, Stamp as Stamp
from .records import CRASH as CRASH, POWER_CUT as POWER_CUT
from .remote import Remote as Remote, is_remote as is_remote
from .selection import Selection as Selection
from .send import ARRIVING as ARRIVING, Pace as Pace, Sender as Sender, Sent as Sent
from .slots import STORED as STORED, SUN_TOO_LOW as SUN_TOO_LOW, Stretch as Stretch
from .slots import UNDER_WAY_S as UNDER_WAY_S, daylight_slots as daylight_slots, undated_captures as undated_captures
from .space import images_to_delete as images_to_delete
from .stored import StoredFile as StoredFile, calibration_kind as calibration_kind, calibration_path as calibration_path
from .stored import checked_path as checked_path, store_file as store_file
from .summary import FolderSummary as FolderSummary, last_rows as last_rows, last_skyline as last_skyline
from .summary import open_faults as open_faults, recent_events as recent_events, summarise as summarise
from .unknown import known_paths as known_paths
from .unknown import folder_problems as folder_problems, is_offsite_copy as is_offsite_copy, name_some as name_some
from .unknown import OFFSITE_MARK as OFFSITE_MARK
from .verify import check_catalogue as check_catalogue, check_files as check_files, count_files as count_files
from .verify import count_rows as count_rows, foreign_files as foreign_files, needs_repair as needs_repair
from .writer import DISK_ERRORS as DISK_ERRORS, RunState as RunState, StoreWriter as StoreWriter
from .writer import WrongFolder as WrongFolder, store_held as store_held
