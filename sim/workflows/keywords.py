"""The keywords of the commands that read a trial table or fit one. Light to import."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, Literal, NewType

from ..config import options
from ..config.options import File, Names, Option
from ..inference.options import FITTING
from ..io.tables.layout import SETTINGS

if TYPE_CHECKING:
    from pandas import DataFrame
else:
    DataFrame = NewType("DataFrame", object)  # pandas is too slow to import for --help

Data = File | DataFrame | None
Entries = Mapping[str, Any] | None

Pooling = Literal["partial", "none"]
Free = Annotated[Names | None, FITTING["free"]]
Fix = Annotated[Mapping[str, float] | None, FITTING["fix"]]
Prior = Annotated[Entries, FITTING["prior"]]
Formulas = Annotated[Mapping[str, str] | None, FITTING["effects"]]
Shared = Annotated[Names | None, FITTING["shared"]]
Vary = Annotated[Names | None, FITTING["vary"]]
Correlated = Annotated[Names | None, FITTING["correlated"]]
LeaveOut = Annotated[Names | None, FITTING["leave_out"]]

Columns = Annotated[Entries, Option(SETTINGS["columns"].meaning)]
Keep = Annotated[Entries, Option(SETTINGS["keep"].meaning)]
Drop = Annotated[Entries, Option(SETTINGS["drop"].meaning)]
Scale = Annotated[Entries, Option(SETTINGS["scale"].meaning)]
Numbering = Annotated[Literal["column", "file"] | None, Option(SETTINGS["numbering"].meaning)]
Difficulty = Annotated[Literal["column", "items"] | None, Option(SETTINGS["difficulty"].meaning)]
BlockOrder = Annotated[Names | None, Option(SETTINGS["block_order"].meaning)]

RUN = {
    **options.SIMULATION,
    **options.EVERY_COMMAND,
    "design": options.declared_option(options.Design, "grid"),
    "samples": options.declared_option(options.Samples),
    "paired": options.declared_option(options.Paired),
    "conditions": options.declared_option(options.Conditions),
    "replicates": options.declared_option(options.Replicates),
    "executor": options.declared_option(options.Executor, "threads"),
    "dry_run": options.declared_option(options.DryRun, False),
}
