"""A report as one HTML page that needs no other file, no network and no script."""

import base64
import io
from pathlib import Path

import jinja2
from matplotlib.figure import Figure

from dabench.report.charts import charts
from dabench.report.drawing import palette
from dabench.report.results import RuleResults
from dabench.report.table import Table


def page(sections: list[RuleResults], tables: list[Table], notes: list[str]) -> str:
    """The HTML of some tables and notes, with the sections' charts."""
    source = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    colours = palette(sections)
    canvases = (canvas for results in sections for canvas in charts(results, colours))
    figures = [(canvas.get_suptitle(), _encoded(canvas)) for canvas in canvases]
    return template.render(tables=tables, figures=figures, notes=notes)


def _encoded(canvas: Figure) -> str:
    image = io.BytesIO()
    canvas.savefig(image, format="png", dpi=90)
    return base64.b64encode(image.getvalue()).decode()
