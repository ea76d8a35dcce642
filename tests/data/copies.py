"""A panel as it comes back from the store, and as the service sends it."""

import io

from outpace.data.export import write_csv, write_json
from outpace.data.stored import load_panel, stored_parts
from outpace.specs.data import ReturnsTable


def stored_and_loaded(panel):
    return load_panel(b"".join(stored_parts(panel)))


def as_table(panel):
    write_json(panel, out := io.BytesIO())
    return ReturnsTable.model_validate_json(out.getvalue())


def as_csv(panel):
    write_csv(panel, out := io.BytesIO())
    return out.getvalue().decode()
