"""Excel workbooks."""

import io
import re
from collections.abc import Iterator

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from outpace.data.archives import Allowance, members
from outpace.data.reading.grid import Grid, grid_of, require_grid_size
from outpace.errors import InvalidDataError

MOST_CELLS = 20_000_000

_REFERENCE = re.compile(rb"""\br\s*=\s*["']([A-Za-z]*)(\d+)""")
_STEP = 2**18


def sheets(content: bytes, allowance: Allowance) -> Iterator[Grid]:
    """Those that are not hidden."""
    for part in members(content, allowance):
        if b"sheetData" in part.content:
            _require_extent(part.content)
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        for sheet in book.sheets_metadata:
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible:
                cells = book.get_sheet_by_name(sheet.name, load_merged_cells=False)
                # It leaves out the empty columns on the left, but not the rows on top.
                yield grid_of([*cells.iter_rows()] if cells.height else [], sheet.name)
    except (KeyboardInterrupt, SystemExit, GeneratorExit, InvalidDataError):
        raise
    except BaseException as error:  # A panic in the Rust library is no Exception.
        raise InvalidDataError(f"The workbook cannot be read: {str(error)[:200]}.") from None


def _require_extent(sheet: bytes) -> None:
    """A sheet is loaded as a full rectangle, so one stray cell far away would take all memory."""
    rows, letters = 0, b""
    for start in range(0, len(sheet), _STEP):
        if found := _REFERENCE.findall(sheet, start, start + _STEP + 100):
            rows = max(rows, *{int(row[:12]) for _, row in found})
            letters = max(letters, *{each.upper() for each, _ in found}, key=lambda x: (len(x), x))
    columns = sum((letter - 64) * 26**place for place, letter in enumerate(letters[:8][::-1]))
    require_grid_size(rows, max(columns, 1), MOST_CELLS)
