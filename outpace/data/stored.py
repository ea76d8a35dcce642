"""The form in which a panel is stored."""

import json
from dataclasses import astuple
from typing import Any

import numpy as np
from numpy.typing import NDArray

from outpace.data.panel import Panel
from outpace.data.remarks import GAPS, Remark

_TYPES = {"F64": "<f8", "I64": "<i8", "U8": "u1"}


def stored_parts(panel: Panel) -> list[memoryview]:
    """Safetensors of `returns`, `days` since 1970 if dated, and `header`.

    It comes in parts because the library's writer would copy the returns twice.
    """
    header = {
        "assets": panel.assets,
        "periods_per_year": panel.periods_per_year,
        "signals": panel.signals,
        "benchmarks": panel.benchmarks,
        "remarks": [astuple(remark) for remark in panel.remarks],
        "opened": panel.opened,
        "opening_signals": panel.opening_signals,
        "rate_is_measured": panel.rate_is_measured,
        "closures": panel.closures,
        "paths": panel.paths,
    }
    tensors: dict[str, tuple[str, NDArray[Any]]] = {
        "returns": ("F64", np.ascontiguousarray(panel.returns, "<f8")),
        **({} if panel.dates is None else {"days": ("I64", panel.dates.astype("<i8"))}),
        "header": ("U8", np.frombuffer(json.dumps(header).encode(), np.uint8)),
    }
    index, end = {}, 0
    for name, (kind, array) in tensors.items():
        span = end, (end := end + array.nbytes)
        index[name] = {"dtype": kind, "shape": array.shape, "data_offsets": span}
    text = json.dumps(index).encode()
    text += b" " * (-len(text) % 8)
    opening = memoryview(len(text).to_bytes(8, "little") + text)
    return [opening, *(array.ravel().view(np.uint8).data for _, array in tensors.values())]


def _tensors_in(content: bytearray) -> dict[str, NDArray[Any]]:
    """Views of `content`, where the library's reader would make copies."""
    start = 8 + int.from_bytes(content[:8], "little")
    data = np.frombuffer(content, np.uint8, offset=start)
    return {
        name: data[slice(*each["data_offsets"])].view(_TYPES[each["dtype"]]).reshape(each["shape"])
        for name, each in json.loads(content[8:start]).items()
    }


def load_panel(content: bytes | bytearray) -> Panel:
    """Opens what `stored_parts` wrote, in any version. The panel shares a bytearray's memory."""
    tensors = _tensors_in(content if isinstance(content, bytearray) else bytearray(content))
    header = json.loads(tensors["header"].tobytes())
    dates = tensors["days"].astype("datetime64[D]") if "days" in tensors else None
    remarks = [Remark(*fields) for fields in header.get("remarks", [])]
    # Version 0.1.0 stored finished sentences.
    remarks += [Remark(note, not note.startswith(GAPS)) for note in header.get("notes", [])]
    return Panel(
        tensors["returns"],
        tuple(header["assets"]),
        dates,
        header["periods_per_year"],
        tuple(remarks),
        signals=tuple(header["signals"]),
        benchmarks=tuple(header.get("benchmarks", ())),
        opened=header.get("opened"),
        opening_signals=header.get("opening_signals", {}),
        rate_is_measured=header.get("rate_is_measured", False),
        closures=header.get("closures", {}),
        paths=header.get("paths", 0),
    )
