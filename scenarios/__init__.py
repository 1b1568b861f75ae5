"""What simulated people are put through: tasks, and blocks of trials. These names are for a task's file."""

from ..agents.parameters import Fields
from .display import Display
from .fields import Draw, Field, Sum
from .metrics import Least, Mean, Ratio
from .observations import Decision, Derivation, Given, Judgement, Node, Number, Rating
from .statistics import Histogram, Sample, Statistic
from .table_rules import TableRules
from .task import Chance, Stage

__all__ = [
    "Chance", "Decision", "Derivation", "Display", "Draw", "Field", "Fields", "Given", "Histogram",
    "Judgement", "Least", "Mean", "Node", "Number", "Rating", "Ratio", "Sample", "Stage", "Statistic", "Sum",
    "TableRules",
]  # fmt: skip
