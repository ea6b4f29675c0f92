"""The one rule for when a scorer builds its table of scores."""

from dataclasses import dataclass


@dataclass(slots=True)
class Deferral:
    """Put off building a score table until scoring without it has cost as much as building it would.

    Until then a scorer derives only the scores that its rows need, so a prediction that follows a small change to the
    counts stays cheap. Whatever calls come, the total cost is at most about twice that of the better choice.
    """

    spent: float = 0

    def is_over(self, cost_without: float, cost_to_build: float) -> bool:
        """Whether to build the table now, given what this call would cost without it. Costs are in any one unit."""
        self.spent += cost_without
        return self.spent >= cost_to_build
