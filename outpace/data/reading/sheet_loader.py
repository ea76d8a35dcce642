"""Loads the sheets of a workbook. As a script, it does so under a limit on memory.

It imports nothing of Outpace, so that the script starts quickly.
"""

import io
import pickle
import sys
from typing import Any

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

_MOST_BYTES = 2**31

Sheets = dict[str, list[Any] | None]


def load_sheets(content: bytes) -> Sheets | str:
    """Each sheet's rows by its name, with None for a hidden one; or why the file is unreadable."""
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        found: Sheets = {}
        for sheet in book.sheets_metadata:
            if sheet.visible != SheetVisibleEnum.Visible:
                found[sheet.name] = None
            elif sheet.typ == SheetTypeEnum.WorkSheet:
                cells = book.get_sheet_by_name(sheet.name, load_merged_cells=False)
                # It leaves out the empty columns on the left, but not the rows on top.
                found[sheet.name] = [*cells.iter_rows()] if cells.height else []
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in the Rust library is no Exception.
        return str(error)[:200]
    return found


if __name__ == "__main__":
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if resource.getrlimit(resource.RLIMIT_AS)[0] not in range(_MOST_BYTES):
            resource.setrlimit(resource.RLIMIT_AS, (_MOST_BYTES, _MOST_BYTES))
    pickle.dump(load_sheets(sys.stdin.buffer.read()), sys.stdout.buffer)
