from .compass import rotation_between as rotation_between
from .evidence import ACCEPTED_SCORE as ACCEPTED_SCORE, TOLERANCE as TOLERANCE
from .indices import INDICES as INDICES, Index as Index, alpha_divergence as alpha_divergence
from .matching import RECENT_VIEWS as RECENT_VIEWS, SMALL_MAP as SMALL_MAP, Matches as Matches, Settings as Settings
from .matching import close_loops as close_loops, match_traversal as match_traversal
from .pictures import draw_compass as draw_compass, draw_matches as draw_matches
from .place_map import PlaceMap as PlaceMap
from .rating import rate_features as rate_features
from .reading import MAP_SUFFIX as MAP_SUFFIX, Reader as Reader, Traversal as Traversal, read_weights as read_weights
from .route import RouteRecogniser as RouteRecogniser
from .search import SHORTLIST as SHORTLIST
from .truth import Truth as Truth, measure as measure
from .views import read_skyline as read_skyline
