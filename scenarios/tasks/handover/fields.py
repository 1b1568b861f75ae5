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
    n_alone_ai = Sum("it did, and was right")
    n_alone_human = Sum("it did, and the person's answer was right or would have been")
    n_alone_both = Sum("it did, and both")
    n_alone_choices = Sum("it did, and the person would have had a choice")
    n_overruled = Sum("it did, after the person had answered")
    n_unaided = Sum("the person decided, without the AI's advice")
    n_unaided_ai = Sum("they did, and the AI was right")
    n_unaided_human = Sum("they did, and were right")
    n_unaided_both = Sum("they did, and both")
    n_unaided_choices = Sum("they did, and would have had a choice")
