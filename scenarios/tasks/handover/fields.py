"""What a policy's choice of who decides adds to a trial."""

from ....agents.signals import UNSEEN
from ...fields import Field, Sum
from .. import delegation


class Trial(delegation.Trial):
    handed_over = Field("the person saw the case", "flag")
    advice_shown = Field("the person was offered the AI's answer, and had the last word", "flag")

    may_decide = Field(
        "whether this block's policy lets the AI decide alone", column=False, setting=lambda b: b.hands_over
    )
    imposed = Field("the AI's answer stands, with no choice by the person", column=False)
    first_outcome = Field(
        "human_correct as the policy learns it: UNSEEN without feedback",
        column=False,
        setting=lambda block: UNSEEN,
    )

    n_alone = Sum("the AI decided, unseen or by overruling")
    n_alone_ai = Sum("the AI decided, and was right")
    n_alone_human = Sum("the AI decided, and the person's answer was right or would have been")
    n_alone_both = Sum("the AI decided, and both were right")
    n_alone_choices = Sum("the AI decided, and the person would have had a choice")
    n_overruled = Sum("the AI decided, after the person had answered")
    n_unaided = Sum("the person decided, without the AI's advice")
    n_unaided_ai = Sum("the person decided unaided, and the AI was right")
    n_unaided_human = Sum("the person decided unaided, and was right")
    n_unaided_both = Sum("the person decided unaided, and both were right")
    n_unaided_choices = Sum("the person decided unaided, and would have had a choice")
