"""What changes in either task when the policy chooses who sees what, and who decides.

A trial then goes one of four ways:

| way                                       | `handed_over` | `advice_shown` | `relied`           |
|-------------------------------------------|---------------|----------------|--------------------|
| the AI decides alone                      | 0             | 0              | 1                  |
| the person answers, and the AI overrules  | 1             | 0              | 1                  |
| the person answers unaided                | 1             | 0              | 0                  |
| the person is advised, and decides        | 1             | 1              | the person's choice |

The person chooses, and learns about the AI, only where they are advised.
"""

from ...observations import Given
from .fields import Trial
from .metrics import METRICS
from .stages import STAGES

OBSERVATIONS = {"handed_over": Given(), "advice_shown": Given()}

__all__ = ["METRICS", "OBSERVATIONS", "STAGES", "Trial"]
