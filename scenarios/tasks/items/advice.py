"""In the advice task a dealt item also has its true answer, and the wrong one that misleads the AI."""

from ...fields import ItemDraw
from ...task import Stage
from .. import advice
from . import blend, dealt


class Trial(advice.Trial, dealt.Trial):
    truth_draw = ItemDraw("picks the true answer", "uniform")
    ai_lure_draw = ItemDraw("picks the AI's wrong answer", "uniform")
    item_ball_2 = ItemDraw("the item's part in the person's noise on a ball's arrival", "normal")
    item_ball_3 = ItemDraw("the same", "normal")
    item_ball_4 = ItemDraw("the same", "normal")
    item_ball_5 = ItemDraw("the same", "normal")


def share_balls(trial: Trial) -> None:
    """Everyone sees an item's balls arrive in the same order, and misjudges them partly alike."""
    trial.lure_draw = trial.ai_lure_draw
    trial.ball_2 = blend(trial.item_ball_2, trial.ball_2, trial.ease_share)
    trial.ball_3 = blend(trial.item_ball_3, trial.ball_3, trial.ease_share)
    trial.ball_4 = blend(trial.item_ball_4, trial.ball_4, trial.ease_share)
    trial.ball_5 = blend(trial.item_ball_5, trial.ball_5, trial.ease_share)


STAGES = (
    Stage(
        share_balls,
        "human",
        solo=True,
        when=lambda block: block.has_balls,
        gives="human_correct",
        before="time_balls",
    ),
)
