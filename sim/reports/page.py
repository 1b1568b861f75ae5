"""report.html: one offline file, whose figures are also saved as PNG and PDF."""

from base64 import b64encode
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
import yaml
from matplotlib.figure import Figure

from ..atomic import atomically
from ..config.manifest import command_line
from ..config.request import SECTIONS
from .formats import as_text_table
from .style import house_style

MOST_ROWS = 200


class Page:
    """Parts appear in the order added. All text is escaped."""

    def __init__(self, title: str, folder: Path, config: Mapping[str, Any], notes: Sequence[str]) -> None:
        self.title, self.folder, self.config, self.notes = title, folder, config, notes
        self._parts: list[dict[str, Any]] = []

    def heading(self, text: str) -> None:
        self._parts.append({"kind": "heading", "text": text})

    def text(self, text: str) -> None:
        self._parts.append({"kind": "text", "text": text})

    def table(
        self,
        frame: pd.DataFrame,
        caption: str = "",
        settings: Collection[str] = (),
        folded: bool = False,
        whole: bool = False,
    ) -> None:
        """`settings` names the columns that hold settings rather than results. `whole` stops it scrolling."""
        if len(frame) > MOST_ROWS:
            caption = f"{caption} The first {MOST_ROWS} of {len(frame):,} rows."
        shown = as_text_table(frame.head(MOST_ROWS), settings)
        self._parts.append(
            {
                "kind": "table",
                "caption": caption,
                "folded": folded,
                "whole": whole,
                "names": list(shown),
                "rows": shown.to_numpy().tolist(),
            }
        )

    def figure(self, name: str, draw: Callable[[], Figure], caption: str) -> None:
        """`draw` runs under the house style. The files are figures/NAME.png and .pdf."""
        stem = self.folder / "figures" / name
        with house_style():
            figure = draw()
            with atomically(stem.with_name(f"{name}.png")) as draft:
                figure.savefig(draft, format="png", pil_kwargs={"compress_level": 3})
            with atomically(stem.with_name(f"{name}.pdf")) as draft:
                figure.savefig(draft, format="pdf", metadata={"CreationDate": None})
        self._image(f"{name}.png", f"{name}.pdf", round(figure.get_figwidth() * 96), caption)

    def animation(self, name: str, width: int, caption: str) -> None:
        """Embeds figures/NAME.gif, which the caller has written."""
        self._image(f"{name}.gif", f"{name}.gif", width, caption)

    def _image(self, shown: str, cited: str, width: int, caption: str) -> None:
        path = self.folder / "figures" / shown
        source = f"data:image/{path.suffix[1:]};base64,{b64encode(path.read_bytes()).decode()}"
        self._parts.append(
            {"kind": "figure", "caption": caption, "source": source, "width": width, "file": cited}
        )

    def write(self) -> None:
        template = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True).from_string(
            Path(__file__).with_name("report.html").read_text("utf-8")
        )
        sections = {key: self.config[key] for key in SECTIONS if key in self.config}
        settings = sections and yaml.safe_dump(
            sections, sort_keys=False, allow_unicode=True, default_flow_style=None
        )
        html = template.render(
            page=self, parts=self._parts, command=command_line(self.config), settings=settings
        )
        with atomically(self.folder / "report.html") as draft:
            draft.write_text(html, encoding="utf-8")
