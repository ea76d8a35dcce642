"""The order in which queued jobs start, so that no key and no sweep holds up the rest.

Each queue is a round robin on three levels: among keys; between a key's single jobs and its sweeps;
and among those sweeps. On each level, the one that was served longest ago goes next. A key's single
jobs form one line and each sweep's runs another, and within a line the oldest job goes first.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import starmap

import numpy as np
from sqlalchemy import ColumnElement, and_, delete, func, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from app.store.tables import JobRow, TurnRow
from outpace.specs.service import JobStatus

_QUEUED = JobRow.status == JobStatus.QUEUED
_Branch = tuple[object, ...]
"""A key; a key's single jobs, or all its sweeps; or one line."""


@dataclass(frozen=True)
class Line:
    """The queued runs of one sweep or, without a `sweep`, a key's queued single jobs."""

    owner: str
    sweep: str | None
    oldest: int
    size: int


class Rotation:
    """One queue as it stands. `lines` are in the order in which each would first be served."""

    def __init__(self, session: Session, queue: str) -> None:
        self._session, self._queue = session, queue
        connection, by = session.connection(), (JobRow.owner, JobRow.parent_id)
        waiting = select(*by, func.min(JobRow.number), func.count()).group_by(*by)
        found = connection.execute(waiting.where(_QUEUED, JobRow.queue == queue))
        lines = sorted(starmap(Line, found), key=lambda line: line.oldest)
        served = select(TurnRow.owner, TurnRow.sweep, TurnRow.turn).where(TurnRow.queue == queue)
        self._last_turn: dict[_Branch, int] = {}
        for owner, sweep, turn in (
            connection.execute(served.order_by(TurnRow.turn)) if lines else ()
        ):
            self._last_turn |= dict.fromkeys(_branches(owner, sweep), turn)
        # Among those that were never served, the one with the oldest job goes first.
        rank: dict[_Branch, tuple[int, int]] = {}
        for line in lines:
            for branch in _branches(line.owner, line.sweep):
                rank.setdefault(branch, (self._last_turn.get(branch, 0), line.oldest))
        self.lines = sorted(
            lines, key=lambda line: [rank[each] for each in _branches(line.owner, line.sweep)]
        )

    def jobs_in(self, line: Line) -> ColumnElement[bool]:
        """Selects the jobs of a line."""
        place = JobRow.queue == self._queue, JobRow.owner == line.owner
        return and_(_QUEUED, *place, JobRow.parent_id == line.sweep)

    def note_turn(self, line: Line) -> None:
        """Sends a line that has just been served, and its key, to the back."""
        connection, turn = self._session.connection(), max(self._last_turn.values(), default=0) + 1
        insert = sqlite.insert if connection.dialect.name == "sqlite" else postgresql.insert
        key = {"queue": self._queue, "owner": line.owner, "sweep": line.sweep or ""}
        upsert = insert(TurnRow).values(**key, turn=turn)
        connection.execute(upsert.on_conflict_do_update(index_elements=key, set_={"turn": turn}))
        if line.sweep:  # This row now dates the key's sweeps, so those of finished ones can go.
            waiting = select(JobRow.number).where(JobRow.parent_id == TurnRow.sweep, _QUEUED)
            others = TurnRow.owner == line.owner, TurnRow.sweep.not_in(["", line.sweep])
            finished = TurnRow.queue == self._queue, *others, ~waiting.exists()
            connection.execute(delete(TurnRow).where(*finished))


def positions(session: Session, ids: Collection[str]) -> dict[str, int]:
    """The place of each queued job among `ids`, where 1 starts next if no other job arrives.

    A sweep has the place of its next run. The cost is a scan of the index of queued jobs.
    """
    if not ids:
        return {}
    connection = session.connection()
    columns = JobRow.id, JobRow.kind, JobRow.number, JobRow.queue, JobRow.owner, JobRow.parent_id
    asked = connection.execute(select(*columns).where(JobRow.id.in_(ids), _QUEUED)).all()
    jobs = [row for row in asked if row.kind != "sweep"]
    sweeps = {row.id for row in asked if row.kind == "sweep"}
    runs = select(JobRow.queue).where(JobRow.parent_id.in_(sweeps)).distinct()
    queues = {row.queue for row in jobs}.union(connection.scalars(runs) if sweeps else ())
    found: dict[str, int] = {}
    for queue in queues:
        rotation = Rotation(session, queue)
        places = _Places(rotation.lines)
        by_line: dict[tuple[str, str | None], dict[int, str]] = defaultdict(dict)
        for row in jobs:
            if row.queue == queue:
                by_line[row.owner, row.parent_id][row.number] = row.id
        for line in rotation.lines:
            if line.sweep and line.sweep in sweeps:
                place = places.of(line, 0)
                found[line.sweep] = min(place, found.get(line.sweep, place))
            if numbers := by_line.get((line.owner, line.sweep)):
                for number, ahead in _ahead_in_line(session, rotation.jobs_in(line), numbers):
                    found[numbers[number]] = places.of(line, ahead)
    return found


def _ahead_in_line(
    session: Session, in_line: ColumnElement[bool], numbers: Collection[int]
) -> list[tuple[int, int]]:
    """Each of the jobs' `numbers`, with how many jobs of its line are older."""
    connection, first = session.connection(), min(numbers)
    before = connection.scalars(select(func.count()).where(in_line, JobRow.number < first)).one()
    span = select(JobRow.number).where(in_line, JobRow.number.between(first, max(numbers)))
    among = connection.scalars(span.order_by(JobRow.number)).all()
    return [(number, ahead) for ahead, number in enumerate(among, before) if number in numbers]


class _Places:
    """Works out where a job falls in the round robin, without going through the jobs before it."""

    def __init__(self, lines: Sequence[Line]) -> None:
        levels: dict[_Branch, dict[_Branch, int]] = defaultdict(lambda: defaultdict(int))
        for line in lines:
            for branch in _branches(line.owner, line.sweep):
                levels[branch[:-1]][branch] += line.size
        self._sizes = {parent: np.array([*each.values()]) for parent, each in levels.items()}
        self._order = {branch: n for each in levels.values() for n, branch in enumerate(each)}

    def of(self, line: Line, ahead: int) -> int:
        """The place of the job that has `ahead` others before it in its line."""
        for branch in reversed(_branches(line.owner, line.sweep)):
            sizes, own = self._sizes[branch[:-1]], self._order[branch]
            # `ahead` whole rounds pass, and then those before this branch have one turn more.
            ahead = int(np.minimum(sizes, ahead + (np.arange(len(sizes)) < own)).sum())
        return ahead + 1


def _branches(owner: str, sweep: str | None) -> list[_Branch]:
    return [(owner,), (owner, bool(sweep)), (owner, bool(sweep), sweep or None)]
