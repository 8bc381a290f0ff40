from .catalogue import ORIGINAL as ORIGINAL, RECORDED as RECORDED, NothingStored as NothingStored, reading as reading
from .codec import PNG_OPTIONS as PNG_OPTIONS, decode_log_image as decode_log_image
from .codec import encode_log_image as encode_log_image, encode_mask as encode_mask
from .editions import EditionWriter as EditionWriter, Extracted as Extracted
from .folder import StoredCapture as StoredCapture, StoredFolder as StoredFolder
from .lock import FolderInUse as FolderInUse, is_locked as is_locked
from .period import ALWAYS as ALWAYS, FAR_S as FAR_S, Period as Period
from .selection import Selection as Selection
from .slots import STORED as STORED, SUN_TOO_LOW as SUN_TOO_LOW, Stretch as Stretch
from .stored import StoredFile as StoredFile, calibration_path as calibration_path, checked_path as checked_path
from .stored import store_file as store_file
from .verify import check_catalogue as check_catalogue, check_files as check_files, count_files as count_files
