from .find import CONFIDENT as CONFIDENT, Skyline as Skyline, find_skyline as find_skyline
from .find import panorama_view as panorama_view
from .job import SkylineJob as SkylineJob
from .method import Default as Default, Method as Method, make_method as make_method
from .photo_sky import PhotoSky as PhotoSky, find_photo_sky as find_photo_sky, photo_method as photo_method
from .photos import ENCODINGS as ENCODINGS, decode as decode, read_view as read_view, reduced as reduced
from .photos import usual_elevations_deg as usual_elevations_deg
from .picture import draw_skyline as draw_skyline
from .projections import PROJECTIONS as PROJECTIONS, Projection as Projection, upright as upright
from .separators import MAX_SEGMENTS as MAX_SEGMENTS, LinearSeparator as LinearSeparator
from .separators import LocalSeparator as LocalSeparator, MaskSeparator as MaskSeparator, Scale as Scale
from .separators import project as project, projected_levels as projected_levels, save_separator as save_separator
from .thresholds import LEVELS as LEVELS, PAPER_LAMBDA as PAPER_LAMBDA, PAPER_SEGMENTS as PAPER_SEGMENTS, blend as blend
from .thresholds import normal_approximation as normal_approximation, segment_histograms as segment_histograms
from .view import View as View
from .gaps import with_gaps as with_gaps
from .profile import Profile as Profile, trace as trace
