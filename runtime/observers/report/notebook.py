"""The report object of the Python API."""

import html
import os
from dataclasses import dataclass

from meshcc.sim.support.files import write_atomically


@dataclass(frozen=True)
class Report:
    """A notebook shows it inline."""

    html: str

    def save(self, path: str | os.PathLike[str]) -> None:
        write_atomically(os.fspath(path), self.html.encode())

    def __repr__(self) -> str:
        return "<report: a notebook shows it, and save(path) writes it as HTML>"

    def _repr_html_(self) -> str:
        """The frame keeps the styles and scripts of the page and of the notebook apart."""
        style = "width:100%;height:800px;border:0;resize:vertical"
        page = html.escape(self.html)
        return f'<iframe title="meshcc report" sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'
