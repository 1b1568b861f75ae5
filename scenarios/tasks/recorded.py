"""What changes when the trials are a real study's. It extends either task, and a table supplies fields."""

from ...agents import AI
from ...agents.choices._utility import payoffs_of
from ...agents.humans._perception import given_luck
from ..fields import Field, Sum
from ..metrics import Mean
from ..payoffs import score
from ..table import ai_rate
from ..task import Stage
from . import delegation
from .delegation.metrics import point_bounds


class Trial(delegation.Trial):
    ai_rate = Field("how often this AI is right", column=False, from_table=ai_rate)
    sum_points = Sum("of the points, as Ding's")
    sum_human_points = Sum("of those that the person would get alone")
    sum_ai_points = Sum("of those that the AI would get alone")


def draw_outcome(trial: Trial) -> None:
    """For an outcome that the table lacks."""
    trial.ai_correct = 1.0 if trial.ai_draw < trial.ai_rate else 0.0


def ai_answer(me: AI, trial: Trial) -> None:
    """The AI has had its luck, so the person's follows from it."""
    mean, sd = given_luck(me.error_correlation, trial.ai_luck, trial.luck_share)
    trial.percept_noise = mean + sd * trial.percept_noise


def tally_points(trial: Trial) -> None:
    kept = 1.0 - trial.relied
    points = payoffs_of(trial)
    relied_right, kept_right = trial.relied * trial.ai_correct, kept * trial.team_correct
    overrode_right = kept * trial.advice_shown * trial.ai_correct
    trial.sum_points += score(points, 1.0, trial.relied, relied_right, kept_right, overrode_right)
    trial.sum_human_points += score(points, 1.0, 0.0, 0.0, trial.human_correct, 0.0)
    trial.sum_ai_points += score(points, 1.0, 1.0, trial.ai_correct, 0.0, 0.0)


STAGES = (
    Stage(draw_outcome, "ai", gives="ai_correct", before="ai_answer"),
    Stage(ai_answer, "ai"),
    Stage(tally_points),
)
METRICS = {
    "score": Mean(
        delegation.METRICS["score"].meaning, lambda n: n.sum_points * n.unit, bounds=point_bounds, priced=True
    )
}
