import base64
import json
import re

import numpy as np

from outpace.report import compose, render
from outpace.report.charts import Chart
from outpace.report.document import Cell, Fold, Table


class Reading:
    """A report as a reader finds things in it: by their titles."""

    def __init__(self, request, result, policies=None):
        self.report = compose(request, result, policies or {})
        self.html = render(request, result, policies)
        self.sections = {each.title: list(_opened(each.blocks)) for each in self.report.sections}
        self.tiles = {each.label: each.value for each in self.report.tiles}
        self.verdict = self.report.verdict
        words = self.html.partition("<main>")[2].partition("<h2>Terms")[0]
        assert not re.search(r"\b(nan|inf|None)\b", re.sub(r"<script.*?</script>", "", words))

    @classmethod
    def of(cls, outcome):
        return cls(outcome.request, outcome.result, outcome.policies)

    @classmethod
    def without(cls, outcome, *fields):
        """Of the result as it was stored before it had these fields."""

        def stripped(pairs):
            return {name: value for name, value in pairs if name not in fields}

        stored = json.loads(outcome.result.model_dump_json(), object_pairs_hook=stripped)
        return cls(outcome.request, type(outcome.result).model_validate(stored), outcome.policies)

    def charts(self, section):
        return {each.title: each for each in self.sections[section] if isinstance(each, Chart)}

    def rows(self, section, number=0):
        table = [each for each in self.sections[section] if isinstance(each, Table)][number]
        return [
            [each.text if isinstance(each, Cell) else each for each in row] for row in table.rows
        ]


def _opened(blocks):
    for block in blocks:
        yield from block.blocks if isinstance(block, Fold) else [block]


def drawn(chart, name, axis="y"):
    """The numbers that plotly is handed for a series."""
    (trace,) = next(each for each in chart.series if each.name == name).traces
    shape = [int(each) for each in trace[axis]["shape"].split(",")]
    return np.frombuffer(base64.b64decode(trace[axis]["bdata"])).reshape(shape)


def shown(text):
    """The number in a cell."""
    number = float(text.replace("\N{MINUS SIGN}", "-").replace(",", "").removesuffix("%"))
    return number / 100 if text.endswith("%") else number
