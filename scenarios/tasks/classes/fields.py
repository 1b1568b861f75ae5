"""What classes add to a trial."""

from ...fields import Field, Sum
from .. import advice


class Trial(advice.Trial):
    negative = Field(
        "the class that specificity is about", column=False, setting=lambda b: b.classes.negative
    )
    worst_cost = Field(
        "the cost of the dearest error", column=False, setting=lambda b: max(map(max, b.classes.costs))
    )

    n_positive = Sum("positive cases")
    n_team_hits = Sum("those that the final answer calls positive")
    n_team_rejections = Sum("negative cases that it calls negative")
    sum_team_cost = Sum("of the costs of its errors")
    n_human_hits = Sum("the same three sums, for the first answer")
    n_human_rejections = Sum("the same")
    sum_human_cost = Sum("the same")
    n_ai_hits = Sum("the same three sums, for the AI's answer")
    n_ai_rejections = Sum("the same")
    sum_ai_cost = Sum("the same")
    sum_least_cost = Sum("of the cost of the cheaper of the two members' answers, where that is asked for")
