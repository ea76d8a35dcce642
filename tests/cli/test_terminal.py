import pytest

from app.cli import terminal

HEAD = ["Id", "Volatility", "Information ratio", "Largest drawdown", "Calmar ratio", "Turnover"]
ROW = ["0123456789abcdef01234567", "14.7%", "-0.02", "68.5%", "0.14", "26%"]


@pytest.mark.parametrize("width", [40, 60, 80, 200])
def test_a_table_fits_the_terminal_and_breaks_no_word(monkeypatch, capsys, width):
    for name, value in {"TTY_COMPATIBLE": "1", "TERM": "xterm", "COLUMNS": str(width)}.items():
        monkeypatch.setenv(name, value)
    terminal.table(HEAD, [ROW])
    lines = terminal.Text.from_ansi(capsys.readouterr().out).plain.splitlines()
    assert max(map(len, lines)) <= width
    assert set(" ".join(HEAD + ROW).split()) <= set(" ".join(lines).split())


def test_users_text_is_neither_markup_nor_an_escape(capsys):
    name = "[bold]a[/x]:smile:\x1b]0;title\x07\x9b2J\u202e"
    terminal.say(name)
    terminal.table([name], [[name]])
    terminal.warnings([name])
    terminal.errors([name])
    terminal.note(name)
    shown = "".join(capsys.readouterr())
    assert shown.count(r"[bold]a[/x]:smile:\x1b]0;title\x07\x9b2J\u202e") == 6
    terminal.json({name: 1})
    assert capsys.readouterr().out.isascii()
