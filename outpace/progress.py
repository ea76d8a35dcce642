"""How a job tells its caller how far it has got."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

Item = TypeVar("Item")
Listener = Callable[[float, str], None]
"""Called with the share of the job that is done and what it is doing."""


@dataclass(frozen=True)
class Progress:
    """One stage's share of a job."""

    listener: Listener | None = None
    stage: str = ""
    start: float = 0.0
    end: float = 1.0
    on_loss: Callable[[float], None] | None = None
    """Called with the latest training loss, before the listener."""

    def part(self, start: float, end: float, stage: str = "") -> "Progress":
        """The stretch of this stage between two shares of it, with a name of its own if given."""
        stage = ": ".join(filter(None, [self.stage, stage]))
        part = replace(self, stage=stage, start=self._overall(start), end=self._overall(end))
        part.report(0)
        return part

    def report(self, done: float, loss: float | None = None) -> None:
        """Tells the listener that the share `done` of this stage is finished."""
        if self.on_loss and loss is not None:
            self.on_loss(loss)
        if self.listener:
            self.listener(self._overall(done), self.stage)

    def over(self, items: Sequence[Item]) -> Iterator[Item]:
        """Yields `items`, and reports each as an equal share of the stage."""
        for done, item in enumerate(items, 1):
            yield item
            self.report(done / len(items))

    def _overall(self, done: float) -> float:
        return round(self.start + done * (self.end - self.start), 6)
