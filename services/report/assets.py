"""Where the pages' styles and scripts are. Light enough for the web unit."""

from importlib.util import find_spec
from pathlib import Path

TEMPLATES = Path(__file__).with_name("templates")
SHARED = ("page.css", "place.js", "traces.js", "chart.js")


def plotly_file() -> Path:
    """From Plotly's own package, which is not imported."""
    package = find_spec("plotly")
    assert package and package.origin
    return Path(package.origin).with_name("package_data") / "plotly.min.js"
