"""What each hook may read of the trial. These classes are the rule itself: anything else does not compile."""


class Hearing:
    """The `trial` of a human's `weigh_signal`."""

    difficulty: float
    self_confidence: float
    belief: float
    trust: float
    signal: float


class Deciding(Hearing):
    """The `trial` of a human's `choose` and `stray`. Payoffs and `delta_eu` are in Ding's points."""

    confidence_in_ai: float
    delta_eu: float
    pay_rely_right: float
    pay_rely_wrong: float
    pay_self_right: float
    pay_self_wrong: float
    pay_takeover: float
    advice_first: float
    explained: float


class Learning(Deciding):
    """The `trial` of a human's `learn` and `remember`."""

    percept: float
    human_correct: float
    agreed: float
    relied: float
    feedback: float
    outcome: float


class Answering:
    """The `trial` of an AI's `answer`."""

    difficulty: float
    noise: float
    noise_2: float
    noise_3: float
    noise_4: float
    noise_5: float
    ai_draw: float


class Assessing(Answering):
    """The `trial` of an AI's `assess`."""

    ai_correct: float
    confidence_noise: float


class Signalling:
    """The `trial` of a policy's `signal`."""

    ai_confidence: float
    policy_draw: float


class Foreseeing(Signalling):
    """The `trial` of `signal`, for a policy that declares SEES_OUTCOME."""

    ai_correct: float


class Responding(Signalling):
    """The `trial` of a policy's `respond`, where the person answers first: what they said, and no more."""

    initial_answer: float
    self_confidence: float
    ai_answer: float
    agreed: float


class Observing:
    """The `trial` of a policy's `observe`."""

    ai_confidence: float
    signal: float
    relied: float
    feedback: float
    outcome: float


class Reviewing(Observing):
    """The `trial` of `observe`, for a policy that has `respond` or lets the AI decide alone."""

    handed_over: float
    advice_shown: float
    first_outcome: float
