import contextlib

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import outpace
from tests.data import forms, test_files, test_layouts
from tests.data.copies import stored_and_loaded
from tests.data.writing import as_bytes, zipped

SEEDS = [
    *map(as_bytes, (test_files.QUIET_FORMS | test_files.NOTED_FORMS | test_layouts.FORMS).values())
]
PIECES = [
    *(bytes([each]) for each in b',;\t"\n\r -.0%(){}[]:\0\xff'),
    *(
        b"1e999",
        b"1e-320",
        b"9" * 30,
        b"date",
        b"Close",
        b"ticker",
        b"null",
        b"2020-01-31",
        b"\n\n",
    ),
    "²٣ß".encode(),
]
OPTIONS = st.fixed_dictionaries(
    {"values": st.sampled_from(["returns", "prices"])},
    optional={
        "unit": st.sampled_from(["decimal", "percent"]),
        "periods_per_year": st.sampled_from([0.1, 12, 252]),
    },
)
COLUMN_OPTIONS = st.dictionaries(
    st.sampled_from(["asset", "table", "date_column", "asset_column", "value_column"]),
    st.sampled_from(["a", "1", "date", "Close", "Ticker"]),
    max_size=1,
)


@settings(max_examples=120)
@given(forms.files())
def test_a_panel_in_any_ordinary_form_comes_back_or_its_ambiguity_is_named(written):
    options = dict(written.options)
    while True:
        try:
            panel = outpace.read(written.content, **options)
            break
        except outpace.OutpaceError as error:
            option = error.errors[0].pointer[1:] if error.errors else None
            if option not in written.settling or option in options:
                raise
            options[option] = written.settling[option]
    assert panel.periods_per_year == written.periods_per_year
    assert panel.assets == tuple(written.returns)
    assert (panel.dates == written.returns.index).all()
    np.testing.assert_allclose(panel.returns, written.returns, atol=1e-13)


@st.composite
def damaged(draw):
    content = draw(st.sampled_from(SEEDS))
    for _ in range(draw(st.integers(1, 5))):
        at = draw(st.integers(0, min(len(content), draw(st.sampled_from([60, 10**6])))))
        piece = draw(st.sampled_from(PIECES) | st.binary(max_size=3))
        cut = draw(st.sampled_from([0, len(piece), len(piece), 9, 10**6]))
        content = content[:at] + piece + content[at + cut :]
    return content


@settings(max_examples=250)
@given(damaged() | st.lists(st.sampled_from(PIECES)).map(b"".join), OPTIONS, COLUMN_OPTIONS)
def test_a_damaged_file_is_refused_or_gives_a_sound_panel(content, options, more):
    with contextlib.suppress(outpace.OutpaceError):
        panel = stored_and_loaded(outpace.read(content, **options, **more))
        assert panel.summary().model_dump_json()
        assert not (np.isinf(panel.returns) | (panel.returns < -1)).any()


def test_an_archive_inside_itself_is_refused():
    content = test_files.CLEAN
    for _ in range(5):
        content = zipped({"inner.zip": content})
    assert "nested" in test_files.refusal(content)[1]
