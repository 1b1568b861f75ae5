"""What changes for any AI in the advice task."""

from dataclasses import replace

from ._common import AI


class Me(AI):
    # Real people and AIs fail on the same items. docs/advice.md has the studies behind this figure.
    error_correlation = replace(AI.error_correlation, default=0.4)
