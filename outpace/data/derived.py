"""New panels from old: joined or appended, funded, compounded and deflated."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from outpace.data.appending import append
from outpace.data.closures import with_stored_closures_carried
from outpace.data.compounding import compound
from outpace.data.dates import same_frequency
from outpace.data.findings import with_gaps_noted
from outpace.data.joining import join
from outpace.data.panel import Panel
from outpace.data.remarks import EXCESS, Remark
from outpace.errors import InvalidRequestError, name_some, require_among
from outpace.specs.data import Derivation


def derive(panels: Sequence[Panel], steps: Derivation) -> Panel:
    """Combines `panels`, adds the risk-free return, compounds and deflates, as `steps` ask."""
    if not panels:
        raise InvalidRequestError("Give at least one data set.", "/datasets")
    for each in panels:
        each.require_history(
            "Nothing can be derived from it: convert its file, and upload that.", "/datasets"
        )
    panels = [with_stored_closures_carried(each) for each in panels]
    if steps.combine == "append":
        panels = [append(panels)]
    order = [name for panel in panels for name in panel.assets]
    for field in "risk_free", "deflate_by":
        if name := getattr(steps, field):
            require_among([name], order, f"the columns ({name_some(order)})", f"/{field}")
    if steps.risk_free:
        excess = steps.excess or _beside(steps.risk_free, steps.deflate_by, panels)
        panels = _with_funding(panels, steps.risk_free, excess)
    elif steps.excess:
        raise InvalidRequestError("excess needs a risk_free column to add.", "/risk_free")
    if steps.periods_per_year:
        # Before joining, so that each source's periods end on its own market's last open day.
        panels = [compound(each, steps.periods_per_year) for each in panels]
    panel = join(panels).columns(order)
    if steps.deflate_by:
        panel = _deflated(panel, steps.deflate_by)
    panel.refuse_cells(np.isinf(panel.returns), "is the result, which is not a finite number.")
    return with_gaps_noted(panel)


def _beside(risk_free: str, index: str | None, panels: Sequence[Panel]) -> list[str]:
    """The default excess columns: the others in `risk_free`'s data set; if none, all others."""
    (home,) = [panel for panel in panels if risk_free in panel.assets][:1]
    chosen = [home] if set(home.return_columns) - {risk_free, index} else panels
    names = [name for each in chosen for name in each.return_columns]
    return [name for name in names if name not in (risk_free, index)]


def _with_funding(panels: Sequence[Panel], risk_free: str, excess: list[str]) -> list[Panel]:
    """Joins the panels that hold `risk_free` or `excess`, and adds the one to the others."""
    wanted = {risk_free, *excess}
    involved = [each for each in panels if wanted.intersection(each.assets)]
    rate = next(each.periods_per_year for each in involved if risk_free in each.assets)
    for each in involved:
        if not same_frequency(each.periods_per_year, rate):
            apart = name_some(sorted(wanted.intersection(each.assets)))
            raise InvalidRequestError(
                f"{risk_free} and {apart} must have the same frequency.", "/risk_free"
            )
    others = [each for each in panels if wanted.isdisjoint(each.assets)]
    return [_funded(join(involved), risk_free, excess), *others]


def _funded(panel: Panel, risk_free: str, excess: list[str]) -> Panel:
    """Adds `risk_free` to `excess`. It comes before compounding, which excess returns do not do."""
    panel.require_returns([risk_free], "/risk_free")
    panel.require_returns(excess, "/excess")
    if not excess or risk_free in excess:
        raise InvalidRequestError(f"List the columns to add {risk_free} to, not itself.", "/excess")
    returns, chosen, funded = panel.returns.copy(), np.isin(panel.assets, excess), set(excess)
    with np.errstate(over="ignore"):
        returns[:, chosen] += panel.columns([risk_free]).returns
    panel = replace(
        panel,
        returns=returns,
        remarks=tuple(r for r in panel.remarks if not (r.text == EXCESS and r.asset in funded)),
    )
    panel.refuse_cells((returns < -1) & chosen, f"is a loss of over 100% with {risk_free} added.")
    return panel.remarking(Remark(f"{risk_free} was added to {name_some(excess)}.", False))


def _deflated(panel: Panel, index: str) -> Panel:
    """(1 + return) / (1 + inflation) - 1. Rows at either end with no real return are left out."""
    real = panel.columns([name for name in panel.assets if name != index])
    held = ~np.isin(real.assets, real.signals)
    returns = real.returns.copy()
    with np.errstate(over="ignore"):
        returns[:, held] = (1 + returns[:, held]) / _index_growth(panel, index)[:, None] - 1
    rows = np.flatnonzero(~np.isnan(returns[:, held]).all(axis=1))
    if not len(rows):
        raise InvalidRequestError(
            f"No period has both a return and a change in {index}.", "/deflate_by"
        )
    kept = replace(real, returns=returns).rows(rows[0], rows[-1] + 1)
    note = f"Returns are real: deflated by {index}."
    if len(kept) < len(panel):
        note += (
            f" They run from {kept.span.start} to {kept.span.end}, because a period needs a "
            f"return and {index} at both its ends."
        )
    if kept.dates is None:  # Stored rows count from 1.
        labels = [r for r in kept.remarks if r.at is None or r.at >= kept.first_row]
        moved = (replace(r, at=r.at and r.at - kept.first_row + 1) for r in labels)
        kept = replace(kept, remarks=tuple(moved), first_row=1)
    return kept.remarking(Remark(note, False))


def _index_growth(panel: Panel, index: str) -> np.ndarray:
    """1 + inflation in each period, from a signal's levels or from a column of returns."""
    values = panel.columns([index]).returns[:, 0]
    earlier = np.append(panel.opening_signals.get(index, np.nan), values[:-1])
    with np.errstate(all="ignore"):
        growth = values / earlier if index in panel.signals else 1 + values
        yearly = np.abs(np.log(growth[~np.isnan(growth)])) * panel.periods_per_year
    levels_positive = index not in panel.signals or not (values <= 0).any()
    # Prices that typically change more than 2.7 times in a year are no price index.
    if not levels_positive or not np.isfinite(yearly).all() or 2 * (yearly > 1).sum() > len(yearly):
        raise InvalidRequestError(
            f"{index} does not look like a price index. Read the index's level as one of the "
            "signals or as prices, or read inflation as returns.",
            "/deflate_by",
        )
    return np.asarray(growth)
