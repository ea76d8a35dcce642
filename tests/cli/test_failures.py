import pytest
import typer

from app.cli.failures import naming_flags, reporting_failures
from outpace.client import JobFailedError, UnreachableError
from outpace.client.errors import as_error
from outpace.errors import DivergedError, InvalidDataError, OutpaceError, Problem, QueueFullError
from outpace.specs.data import ReadOptions
from outpace.specs.service import Job


def ending(error):
    with pytest.raises(typer.Exit) as ended, reporting_failures(as_json=False):  # noqa: SIM117
        with naming_flags(ReadOptions.model_fields):
            raise error
    return ended.value.exit_code


@pytest.mark.parametrize(
    ("error", "code"),
    [
        (OutpaceError("cause"), 1),
        (JobFailedError(Job.model_construct(id="a1", error=DivergedError().problem)), 5),
        (DivergedError(), 5),
        (UnreachableError("cause"), 8),
        (QueueFullError("cause"), 8),
        (as_error(Problem(type="urn:outpace:unauthorized", title="", status=401, detail="key")), 9),
    ],
)
def test_the_exit_codes_are_those_of_the_manual(capsys, error, code):
    assert ending(error) == code
    assert capsys.readouterr() == ("", f"Error: {error}\n")


@pytest.mark.parametrize(
    ("detail", "pointer", "shown"),
    [
        ("Say date_order=day_first.", "/date_order", "Say --date-order day_first."),
        ("Pick a table: 'date_column'.", "/table", "--table: Pick a table: 'date_column'."),
        ("No such column.", "/signals/0", "--signals: No such column."),
        ("In 'unit=1.csv': a gap.", None, "In 'unit=1.csv': a gap."),
    ],
)
def test_options_are_named_as_flags_and_quoted_text_is_kept(capsys, detail, pointer, shown):
    ending(InvalidDataError(detail, pointer))
    assert capsys.readouterr().err == f"Error: {shown}\n"
