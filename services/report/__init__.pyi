from .assets import SHARED as SHARED, TEMPLATES as TEMPLATES, plotly_file as plotly_file
from .last_day import last_day_html as last_day_html
from .page import write_report as write_report
