"""Spreadsheets: xlsx, xls, xlsb and ods.

A sheet is loaded as a full rectangle, so one stray cell far away could take all memory. An xlsx
file is measured first. The other kinds cannot be, and are loaded in a process of their own.
"""

import pickle
import re
import subprocess
import sys

from outpace.data.archives import Allowance, is_zip, members
from outpace.data.reading import sheet_loader
from outpace.data.reading.grid import Grid, require_grid_size
from outpace.errors import InvalidDataError

_MOST_CELLS = 20_000_000
_REFERENCE = re.compile(rb"""\br\s*=\s*["']([A-Za-z]*)(\d+)""")
_STEP = 2**18


def sheets(content: bytes, allowance: Allowance) -> tuple[list[Grid], list[str]]:
    """The visible sheets, and the names of the hidden ones."""
    is_xlsx = False
    for part in members(content, allowance) if is_zip(content) else ():
        is_xlsx |= part.name == "xl/workbook.xml"
        if b"sheetData" in part.content:
            _require_extent(part.content)
    found = sheet_loader.load_sheets(content) if is_xlsx else _load_in_subprocess(content)
    if isinstance(found, str):
        raise InvalidDataError(
            f"The workbook cannot be read: {found!r}. Save it as xlsx or CSV, with no password."
        )
    visible = {name: rows for name, rows in found.items() if rows is not None}
    for rows in filter(None, visible.values()):
        require_grid_size(len(rows), len(rows[0]), _MOST_CELLS)
    grids = [Grid.of_rows(rows, name) for name, rows in visible.items()]
    return grids, [name for name in found if name not in visible]


def _load_in_subprocess(content: bytes) -> sheet_loader.Sheets | str:
    command = [sys.executable, "-P", sheet_loader.__file__]
    done = subprocess.run(command, input=content, capture_output=True, check=False)
    too_large = "It takes too much memory. Clear any cells that lie far from the table"
    return (not done.returncode and pickle.loads(done.stdout)) or too_large


def _require_extent(sheet: bytes) -> None:
    rows, letters = 0, b""
    for start in range(0, len(sheet), _STEP):
        if found := _REFERENCE.findall(sheet, start, start + _STEP + 100):
            rows = max(rows, *{int(row[:12]) for _, row in found})
            letters = max(letters, *{each.upper() for each, _ in found}, key=lambda x: (len(x), x))
    columns = sum((letter - 64) * 26**place for place, letter in enumerate(letters[:8][::-1]))
    require_grid_size(rows, max(columns, 1), _MOST_CELLS)
