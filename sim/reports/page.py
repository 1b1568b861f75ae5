"""report.html: one offline file, whose figures are also saved as PNG and PDF."""

from base64 import b64encode
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd
import yaml
from matplotlib.figure import Figure

from ...scenarios.payoffs import Payoffs
from ..atomic import atomically
from ..config.manifest import command_line
from ..config.request import SECTIONS
from ..engine.setup import Setup
from .formats import as_text_table
from .style import house_style

MOST_ROWS = 200


class Page:
    """Parts appear in the order added. All text is escaped."""

    def __init__(self, title: str, folder: Path, config: Mapping[str, Any], notes: Sequence[str]) -> None:
        self.title, self.folder, self.config, self.notes = title, folder, config, notes
        self._parts: list[dict[str, Any]] = []

    def heading(self, text: str) -> None:
        self._add("heading", text=text)

    def text(self, text: str) -> None:
        self._add("text", text=text)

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
        rows = shown.to_numpy().tolist()
        self._add("table", caption=caption, folded=folded, whole=whole, names=list(shown), rows=rows)

    def payoffs(self, setups: Iterable[Setup]) -> None:
        """A table of the distinct payoffs in the scored blocks."""
        blocks = [block for setup in setups for block in setup.scenario.scored]
        rows = [np.unique(np.column_stack(np.broadcast_arrays(*block.points)), axis=0) for block in blocks]
        table = pd.DataFrame(np.concatenate(rows), columns=list(Payoffs._fields)).drop_duplicates()
        self.table(table, "Payoffs, in points. They shape how much people defer.", Payoffs._fields)

    def figure(self, name: str, draw: Callable[[], Figure], caption: str) -> None:
        """`draw` runs under the house style. The files are figures/NAME.png and .pdf."""
        figures = self.folder / "figures"
        with house_style():
            figure = draw()
            with atomically(figures / f"{name}.png") as draft:
                figure.savefig(draft, format="png", pil_kwargs={"compress_level": 3})
            with atomically(figures / f"{name}.pdf") as draft:
                figure.savefig(draft, format="pdf", metadata={"CreationDate": None})
        self._image(f"{name}.png", f"{name}.pdf", round(figure.get_figwidth() * 96), caption)

    def animation(self, name: str, width: int, caption: str) -> None:
        """Embeds figures/NAME.gif, which the caller has written."""
        self._image(f"{name}.gif", f"{name}.gif", width, caption)

    def _image(self, shown: str, cited: str, width: int, caption: str) -> None:
        path = self.folder / "figures" / shown
        source = f"data:image/{path.suffix[1:]};base64,{b64encode(path.read_bytes()).decode()}"
        self._add("figure", caption=caption, source=source, width=width, file=cited)

    def _add(self, kind: str, **content: Any) -> None:
        self._parts.append({"kind": kind, **content})

    def write(self) -> None:
        environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
        template = environment.from_string(Path(__file__).with_name("report.html").read_text("utf-8"))
        settings = ""
        if sections := {key: self.config[key] for key in SECTIONS if key in self.config}:
            settings = yaml.safe_dump(sections, sort_keys=False, allow_unicode=True, default_flow_style=None)
        command = command_line(self.config)
        html = template.render(page=self, parts=self._parts, command=command, settings=settings)
        with atomically(self.folder / "report.html") as draft:
            draft.write_text(html, encoding="utf-8")
