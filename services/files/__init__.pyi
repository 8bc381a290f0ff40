from .archives import reading_archive as reading_archive
from .atomic import PARTIAL_PREFIX as PARTIAL_PREFIX, OverwriteError as OverwriteError
from .atomic import refuse_to_overwrite as refuse_to_overwrite, sync_folder as sync_folder, write_bytes as write_bytes
from .atomic import writing as writing
from .csv_out import ROWS_AT_ONCE as ROWS_AT_ONCE, Columns as Columns, iso_times as iso_times
from .csv_out import write_chunks as write_chunks, write_rows as write_rows, write_table as write_table
from .figures import encode_figure as encode_figure, new_figure as new_figure, save_figure as save_figure
from .gpx import GpxFile as GpxFile, xml_text as xml_text
from .images import eight_bit as eight_bit, encode_image as encode_image, list_images as list_images
from .images import read_image as read_image, read_mask as read_mask, refuse_same_stems as refuse_same_stems
from .images import unread_subfolders as unread_subfolders, write_image as write_image
from .kinds import CATALOGUE as CATALOGUE, RECORDED as RECORDED, is_data_folder as is_data_folder, is_image as is_image
from .limits import MAX_FILE_BYTES as MAX_FILE_BYTES, MAX_IMAGE_PIXELS as MAX_IMAGE_PIXELS
from .limits import check_file_size as check_file_size
from .reduced import read_reduced as read_reduced
from .tables import HeaderError as HeaderError, Table as Table, column_name as column_name, read_table as read_table
from .text import encoding_of as encoding_of, folded as folded, listed_path as listed_path, open_text as open_text
from .times import NO_HINTS as NO_HINTS, BadCell as BadCell, TimeHints as TimeHints, is_empty as is_empty
from .times import parse_times as parse_times
from .frames import Images as Images, SourceFrame as SourceFrame, Video as Video, counting_order as counting_order
from .frames import is_video as is_video, open_frames as open_frames
from .tags import PhotoTags as PhotoTags, read_tags as read_tags, sexagesimal as sexagesimal, tag_date as tag_date
from .tags import tag_number as tag_number, tag_text as tag_text
