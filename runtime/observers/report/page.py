"""Puts the data into the page. The page's script draws it, and treats every string as text."""

import json
from importlib import resources
from pathlib import PurePath

from meshcc.runtime.context import Context
from meshcc.runtime.observers.report.data import build_page_data
from meshcc.runtime.observers.report.profiles import Profiler

# They are joined into one script, in which each uses only those before it.
_SCRIPTS = (
    *("text", "elements", "data", "gestures"),
    *("timeline", "maps", "source", "routes", "roofline", "selection", "page"),
)


def _read_asset(name: str) -> str:
    return resources.files("meshcc.runtime.observers.report").joinpath("web", name).read_text("utf-8")


def render_report(context: Context, profiler: Profiler | None, image_name: str) -> str:
    """Returns the report's HTML. Without `profiler` it has no maps, source or routes."""
    script = "\n".join(_read_asset(f"{name}.js") for name in _SCRIPTS)
    page = _read_asset("page.html").replace("/*style*/", _read_asset("page.css")).replace("/*script*/", script)
    data = json.dumps(build_page_data(context, profiler, PurePath(image_name).name), separators=(",", ":"))
    return page.replace("/*data*/", data.replace("<", "\\u003c"))
