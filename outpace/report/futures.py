"""The report's words for a future that the user supplied: assumptions, or a scenario set."""

from outpace.report.document import Cell, Row, Section, Table
from outpace.report.words import listed, percent, rate
from outpace.specs.assumptions import Assumed, AssumedAsset, Assumptions
from outpace.specs.rcnn import RcnnRequest
from outpace.specs.rcnn_result import RcnnResult

_SOURCES = {
    "bootstrap": "Block bootstrap",
    "gbm": "Geometric Brownian motion",
    "jump_diffusion": "Jump diffusion",
    "custom": "Your own simulator",
}


def assumed(given: Assumptions) -> str:
    """Such as "assuming compound returns of 5% for stocks"."""
    stated = {
        f"{given.basis} returns": given.annual_returns,
        "volatilities": given.volatilities,
        "standard errors": given.standard_errors,
    }
    return "assuming " + "; ".join(
        f"{what} of {listed(f'{rate(figure)} for {name}' for name, figure in figures.items())}"
        for what, figures in stated.items()
        if figures
    )


def scenarios(request: RcnnRequest) -> str:
    """Where an `rcnn` job's paths come from, for its terms."""
    settings, stated = request.scenarios, request.assumptions
    if settings.type == "paths":
        spliced = ", spliced for training" if request.regularisation == "auto" else ""
        source = f"Your own paths{spliced}"
    else:
        source = f"{_SOURCES[settings.type]}, {settings.test_paths:,} test paths"
    return f"{source}, {assumed(stated)}" if stated else source


def assumptions_section(request: RcnnRequest, result: RcnnResult) -> list[Section]:
    """Each asset's figures under any assumptions, beside the data's own."""
    if not (result.assumed and (stated := request.assumptions)):
        return []
    head: Row = [
        "Asset",
        "Its return is",
        "Compound return",
        "Arithmetic return",
        "Volatility",
        Cell("Compound return", "in the data"),
        Cell("Volatility", "in the data"),
    ]
    rows = [_row(name, each, stated) for name, each in result.assumed.assets.items()]
    note = (
        "Every other figure in this report takes these as true. The data supplies the tails, the "
        "correlations and the serial dependence."
    )
    return [Section("What is assumed", note, [Table("", head, rows)])]


def believed_means(figures: Assumed | None, share: float) -> dict[str, float]:
    """How far training believed the stated returns and the rest; empty if none is stated."""
    stated = [each.is_stated for each in figures.assets.values()] if figures else []
    if not any(stated):
        return {}
    rest = {} if all(stated) else {"The other assets' returns, beyond what yours imply": share}
    return {"The returns that you stated": 1.0} | rest


def _row(name: str, asset: AssumedAsset, stated: Assumptions) -> Row:
    origin = "Stated"
    if error := stated.standard_errors.get(name):
        origin = f"Stated, \N{PLUS-MINUS SIGN}{rate(error)}"
    elif not asset.is_stated:
        follows = stated.annual_returns and stated.others == "follow"
        origin = "Implied by the stated ones" if follows else "The data's"
    figures = asset.compound_return, asset.arithmetic_return, asset.volatility
    before = asset.in_data.compound_return, asset.in_data.volatility
    return [name, origin, *map(percent, (*figures, *before))]
