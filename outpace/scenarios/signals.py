"""Signals: figures known before a period, which the policy sees beside its own state."""

from dataclasses import dataclass

import numpy as np

from outpace.arrays import Floats


@dataclass(frozen=True)
class SignalScaling:
    """Standardises signals by their training years."""

    centre: Floats
    scale: Floats

    @classmethod
    def of(cls, signals: Floats) -> "SignalScaling":
        spread = signals.std(axis=0)
        return cls(signals.mean(axis=0), np.where(np.ptp(signals, axis=0) > 0, spread, 1))

    def apply(self, signals: Floats) -> Floats:
        return (signals - self.centre) / self.scale
