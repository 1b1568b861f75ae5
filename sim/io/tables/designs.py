"""Designs: tables of the trials that people will meet, without any responses yet."""

from dataclasses import replace

from .layout import Layout
from .sheets import Sheet
from .sources import with_constant

ONE_LIST = "design"
"""The person of a design that has one list of trials for everyone."""


def is_design(sheet: Sheet, layout: Layout) -> bool:
    """Whether a design is welcome, and the sheet has trials with an AI and no response to any."""
    task = layout.task
    responses = task.table.response_columns
    filled = set(filter(sheet.has_values, layout.names))
    filled.update(layout.derivable(filled))
    return (
        layout.takes_design and filled.isdisjoint(responses) and not filled.isdisjoint(task.table.ai_columns)
    )


def as_unanswered(sheet: Sheet, layout: Layout) -> tuple[Sheet, Layout]:
    """Returns a design as the table of a study whose responses are all empty, and how to read that."""
    rules = layout.task.table
    responses = rules.response_columns
    has_answers = bool(rules.answers) and all(name in sheet or name in responses for name in rules.answers)
    for name in responses:
        if name not in sheet and (name in rules.answers) == has_answers:
            sheet = with_constant(sheet, name, "")
    sheet.notes.append("The table has no responses, so it is taken as a design.")
    if "human_accuracy" in sheet:
        sheet.notes.append(
            "The design's column human_accuracy is not used: it does not change how well people do. To say "
            "how hard each item is, give a column difficulty, or use the file with ai=replay."
        )
    if "person" not in sheet:
        sheet = with_constant(sheet, "person", ONE_LIST)
        sheet.notes.append("There is no person column, so everyone meets all of its rows, in one order.")
    return sheet, layout if "trial" in sheet else replace(layout, numbering="file")
