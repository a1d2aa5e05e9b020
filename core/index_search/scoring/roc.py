"""What each threshold on an expression would give."""

from dataclasses import dataclass

import numpy as np

from .auc import Tally
from .full_pass import FullScore

ROC_POINTS = 400


@dataclass(frozen=True)
class Rates:
    precision: float
    recall: float
    f1: float
    false_rate: float


class Roc:
    """A pixel passes a threshold if its value is at least that or, with `sign` -1, at most. NaN never passes."""

    def __init__(self, tally: Tally, sign: int) -> None:
        self._sign = sign
        self.thresholds, targets, others = tally.levels()[:, ::-sign]
        """From the strictest on."""
        self._true, self._false = (np.concatenate([[0], counts.cumsum()]) for counts in (targets, others))
        self._targets, self._others = self._true[-1] + tally.blank_targets, self._false[-1] + tally.blank_others

    def curve(self) -> tuple[np.ndarray, np.ndarray]:
        """False and true rates, evenly spaced along the curve."""
        false, true = self._false / self._others, self._true / self._targets
        along = false + true
        marks = np.linspace(0, along[-1], ROC_POINTS)
        kept = np.unique([np.searchsorted(along, marks), np.searchsorted(along, marks, "right") - 1])
        return false[kept], true[kept]

    def best_place(self) -> int:
        """Among the thresholds, of the one with the highest F1."""
        return int((self._true / (self._true + self._false + self._targets))[1:].argmax())

    def rates_at(self, threshold: float) -> Rates:
        passed = np.searchsorted(-self._sign * self.thresholds, -self._sign * threshold, "right")
        true, false = self._true[passed], self._false[passed]
        f1 = 2 * true / (true + false + self._targets)
        return Rates(true / max(true + false, 1), true / self._targets, f1, false / self._others)


@dataclass(frozen=True)
class Separation:
    """The sign is chosen on the searched tiles alone."""

    sign: int
    searched: Roc
    set_aside: Roc | None

    @classmethod
    def of(cls, assessment: FullScore) -> "Separation":
        sign = -1 if (assessment.searched.auc() or 0) < 0.5 else 1
        has_set_aside = assessment.set_aside.auc() is not None
        return cls(sign, Roc(assessment.searched, sign), Roc(assessment.set_aside, sign) if has_set_aside else None)
