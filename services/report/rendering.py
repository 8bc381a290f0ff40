"""Blocks as HTML. The report and the live page both use these templates."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from skyseam.services.report.assets import plotly_file
from skyseam.services.report.chart import MOST_POINTS, Chart, pack

MOST_CHART_BYTES = 7_000_000
LEAST_POINTS = 500


def templates(blocks: list[object]) -> Environment:
    """For these blocks, whose charts are thinned until they fit their share of the page."""
    charts = [block for block in blocks if isinstance(block, Chart)]
    longest = max((len(layer.columns.get("x", ())) for chart in charts for layer in chart.layers), default=0)
    most_points = MOST_POINTS
    while True:
        packed = {id(chart): chart.packed(most_points) for chart in charts}
        if (size := sum(map(len, packed.values()))) <= MOST_CHART_BYTES or most_points == LEAST_POINTS:
            break
        most_points = max(int(0.7 * min(most_points, longest) * MOST_CHART_BYTES / size), LEAST_POINTS)
    made = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined)
    made.trim_blocks = made.lstrip_blocks = True
    made.globals["packed"] = lambda chart: packed[id(chart)]
    made.globals["is_thinned"] = longest > most_points
    return made


def as_html(blocks: list[object]) -> str:
    """For a page that has the styles and scripts."""
    template = templates(blocks).from_string('{% import "blocks.html" as draw %}{{ draw.Blocks(blocks) }}')
    return template.render(blocks=blocks)


@cache
def packed_plotly() -> str:
    return pack(plotly_file().read_bytes())
