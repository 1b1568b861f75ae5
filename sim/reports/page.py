"""report.html: one offline file, whose figures are also saved as PNG and PDF."""

import re
from base64 import b64encode
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ..atomic import atomically
from ..config.manifest import command_line
from ..engine.setup import Setup
from ..notes import Detail, Finding, NextStep, Routine
from .formats import as_text_table
from .glossary import PAYOFFS, Glossary
from .style import finish, house_style
from .tables import Column, in_parts, naming_columns

MOST_ROWS, MOST_UNFOLDED = 200, 64
LONGEST_VALUE = 200
KEY_COLUMNS = ("metric", "measure", "parameter", "setting", "trait")
"""Columns whose cells are themselves keys."""


def _capitalised(text: str) -> str:
    """Gives a capital to an opening word, but not to an opening setting such as policy=fixed."""
    return re.sub(r"^[a-z](?=[a-z]* )", lambda first: first[0].upper(), text)


def _replaced(setups: Sequence[Setup]) -> set[str]:
    """Returns the keys of the parameters whose place another takes in every cell, as noise may accuracy's."""
    agents = [setup.human for setup in setups]
    for block in (block for setup in setups for block in setup.scenario.blocks if not block.solo):
        agents += [*(block.advisers or [block.ai]), block.policy]
    used = {f"{agent.model.kind}.{name}" for agent in agents for name in agent.values}
    return {
        f"{model.kind}.{rival}"
        for model in {agent.model for agent in agents}
        for name, parameter in model.parameters.items()
        if parameter.replaces
        for rival in (name, parameter.replaces)
    } - used


class Page:
    """A report as it is built. All text is escaped.

    The findings, the lead figure and the cautions come first, then the other parts in the order added, then
    the routine notes. Keys that head a column or label an axis get their plain names, and are explained at
    the foot.
    """

    def __init__(self, title: str, folder: Path, config: Mapping[str, Any], notes: Sequence[str]) -> None:
        self.title, self.folder, self.config, self.notes = title, folder, config, notes
        self.glossary = Glossary(config)
        self.settings = self.glossary.settings()
        """The settings to list at the foot, by key and as text. Remove any that played no part."""
        self.failures: dict[str, str] = {}
        """By column, the text that marks a row as failed. A colon and a reason may follow it."""
        self._parts: list[dict[str, Any]] = []

    def explain(self, setups: Iterable[Setup]) -> None:
        """Adds the setups' tasks and models to the glossary. Call it before adding anything else."""
        setups = list(setups)
        for task in dict.fromkeys(setup.scenario.task for setup in setups):
            self.glossary.add_task(task)
        models = {model for setup in setups for model in setup.models}
        for model in sorted(models, key=lambda model: (model.kind, model.name)):
            self.glossary.add_model(model)
        for key in _replaced(setups):
            self.settings.pop(key, None)
        # Of a population's values, those that are used stand under human.
        for name in {name for setup in setups for name in setup.human.model.parameters}:
            self.settings.pop(f"population.{name}", None)

    def keep_used_settings(self) -> None:
        """Keeps only what was typed and the scenario as used. A fit's models have their own tables."""
        typed = self.glossary.typed
        self.settings = {
            k: text for k, text in self.settings.items() if k in typed or k.startswith("scenario.")
        }

    def heading(self, text: str) -> None:
        self._add("heading", text=text)

    def text(self, text: str) -> None:
        self._add("text", text=self.glossary.prose(text))

    def quotation(self, text: str) -> None:
        """Adds text that is to be copied, so its keys stay as they are."""
        self._add("text", text=text)

    def table(
        self,
        frame: pd.DataFrame,
        caption: str = "",
        settings: Collection[str] = (),
        folded: bool = False,
        whole: bool = False,
    ) -> None:
        """Adds a table under its caption.

        `settings` names the columns that hold settings rather than results. A `folded` table opens on a
        click. A long one is folded and cut short, unless it is to be shown `whole`.
        """
        folded = folded or (len(frame) > MOST_UNFOLDED and not whole)
        if len(frame) > MOST_ROWS and not whole:
            caption = f"{caption} The first {MOST_ROWS} of {len(frame):,} rows."
            frame = frame.head(MOST_ROWS)
        columns, failed = [], np.zeros(len(frame), dtype=bool)
        for key, cells in as_text_table(frame, settings).items():
            if key in self.failures:
                failed |= [cell.partition(":")[0] == self.failures[str(key)] for cell in cells]
            shown = list(map(self.glossary.name, cells) if key in KEY_COLUMNS else cells)
            is_text = any(cell[:1].isalpha() for cell in shown)
            columns.append(Column(self.glossary.name(str(key)), shown, is_text))
        pieces = in_parts(columns, naming_columns(frame, settings))
        self._add("table", caption=self.glossary.prose(caption), folded=folded, pieces=pieces, failed=failed)

    def payoffs(self, setups: Iterable[Setup]) -> None:
        """Adds a table of the distinct payoffs in the scored blocks."""
        blocks = [
            block
            for setup in setups
            if "payoffs" in setup.scenario.task.settings
            for block in setup.scenario.scored
        ]
        if not blocks:
            return
        rows = [np.unique(np.column_stack(np.broadcast_arrays(*block.points)), axis=0) for block in blocks]
        table = pd.DataFrame(np.concatenate(rows), columns=list(PAYOFFS.values())).drop_duplicates()
        table[f"added for {PAYOFFS['takeover']}"] = 0 - table.pop(PAYOFFS["takeover"])
        self.table(table, "Payoffs, in points. They shape how much people defer.", list(table))

    def figure(self, name: str, draw: Callable[[], Figure], caption: str, lead: bool = False) -> None:
        """`draw` runs under the house style. The files are figures/NAME.png and .pdf.

        A `lead` figure shows the finding, and stands right under it.
        """
        figures = self.folder / "figures"
        with house_style():
            figure = draw()
            finish(
                figure, self.glossary.name, [key for key, span in self.glossary.sampled.items() if span.log]
            )
            with atomically(figures / f"{name}.png") as draft:
                figure.savefig(draft, format="png", pil_kwargs={"compress_level": 3})
            with atomically(figures / f"{name}.pdf") as draft:
                figure.savefig(draft, format="pdf", metadata={"CreationDate": None})
        self._image(f"{name}.png", f"{name}.pdf", round(figure.get_figwidth() * 96), caption, lead)

    def animation(self, name: str, width: int, caption: str) -> None:
        """Embeds figures/NAME.gif, which the caller has written."""
        self._image(f"{name}.gif", f"{name}.gif", width, caption)

    def _image(self, shown: str, cited: str, width: int, caption: str, lead: bool = False) -> None:
        path = self.folder / "figures" / shown
        source = f"data:image/{path.suffix[1:]};base64,{b64encode(path.read_bytes()).decode()}"
        self._add(
            "figure", caption=self.glossary.prose(caption), source=source, width=width, file=cited, lead=lead
        )

    def _add(self, kind: str, **content: Any) -> None:
        self._parts.append({"kind": kind, **content})

    def _add_glossary(self) -> None:
        glossary = self.glossary
        terms = [(glossary.name(key), key, glossary.meaning(key)) for key in list(glossary.used)]
        if glossary.models or terms:
            self.heading("What the names mean")
        if glossary.models:
            self.table(pd.DataFrame(glossary.models.items(), columns=["model", "what it does"]), whole=True)
        if terms:
            self.table(pd.DataFrame(sorted(terms), columns=["name", "in files", "meaning"]), whole=True)
        if self.settings:
            rows = [
                (
                    key,
                    text if len(text) <= LONGEST_VALUE else f"{text[:LONGEST_VALUE]}…",
                    glossary.meaning(key),
                )
                for key, text in self.settings.items()
            ]
            self.heading("Settings")
            caption = "As used, and in a sweep, as its first cell used them. config.yaml has them in full."
            self.table(pd.DataFrame(rows, columns=["key", "set to", "meaning"]), caption, whole=True)

    def write(self) -> None:
        findings, cautions, routine = [], [], []
        for note in self.notes:
            if isinstance(note, Finding | Detail):
                findings.append(_capitalised(self.glossary.prose(note)))
            elif isinstance(note, Routine):
                routine.append(note)
            elif not isinstance(note, NextStep):
                cautions.append(note)
        if routine:
            self.heading("Notes")
            self._add("list", texts=routine)
        self._add_glossary()
        environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
        template = environment.from_string(Path(__file__).with_name("report.html").read_text("utf-8"))
        command = command_line(self.config)
        html = template.render(
            page=self, findings=findings, cautions=cautions, parts=self._parts, command=command
        )
        with atomically(self.folder / "report.html") as draft:
            draft.write_text(html, encoding="utf-8")
