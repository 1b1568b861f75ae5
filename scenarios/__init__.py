"""What simulated people are put through: tasks, and blocks of trials. These names are for a task's file."""

from .fields import Draw, Field, Sum
from .metrics import Least, Mean, Ratio
from .observations import Decision, Given, Judgement, Node, Rating
from .task import Stage

__all__ = [
    "Decision", "Draw", "Field", "Given", "Judgement", "Least", "Mean", "Node", "Rating",
    "Ratio", "Stage", "Sum",
]  # fmt: skip
