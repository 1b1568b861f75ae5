"""Results, reports and figures as a notebook shows them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape
from pathlib import Path

import pandas as pd

from ..errors import InputError
from .formats import as_text_table, some_rows


@dataclass(frozen=True)
class Picture:
    png: bytes = field(repr=False)
    pdf: bytes = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Saves the figure as PNG or PDF, by the file's ending."""
        path = Path(path).expanduser()
        if path.suffix.lower() not in (".png", ".pdf"):
            raise InputError(f"{path}: a figure is saved as .png or .pdf.")
        path.write_bytes(getattr(self, path.suffix[1:].lower()))

    def _repr_png_(self) -> bytes:
        return self.png


@dataclass(frozen=True)
class Report:
    html: str = field(repr=False)
    figures: dict[str, Picture]

    @classmethod
    def read(cls, folder: Path) -> "Report":
        figures = {
            path.stem: Picture(path.read_bytes(), path.with_suffix(".pdf").read_bytes())
            for path in sorted(folder.glob("figures/*.png"))
            if path.with_suffix(".pdf").exists()
        }
        return cls((folder / "report.html").read_text("utf-8"), figures)

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).expanduser().write_text(self.html, encoding="utf-8")

    def _repr_html_(self) -> str:
        # In a frame, the page's styles and the notebook's leave each other alone, and no script runs.
        style = "width:100%;height:80vh;border:1px solid #d0d7de"
        return f'<iframe sandbox="allow-same-origin" style="{style}" srcdoc="{escape(self.html)}"></iframe>'


def overview(headline: pd.DataFrame | None, notes: Sequence[str], contents: str) -> str:
    """Returns what the command line prints, as HTML."""
    parts = []
    if headline is not None:
        shown, rest = some_rows(headline)
        parts += [as_text_table(shown).to_html(index=False), f"<p>{rest}</p>" if rest else ""]
    parts += [f"<p>{escape(note)}</p>" for note in notes]
    return "".join([*parts, f"<p><small>{escape(contents)}</small></p>"])
