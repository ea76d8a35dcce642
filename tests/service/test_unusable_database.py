"""Each command that opens the database ends with one line if that is newer or damaged."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from sqlalchemy import text

from app.local_server import spare_port
from app.settings import Settings
from app.store.database import connect, migrate, open_for_command

COMMANDS = "serve", "worker", "worker --check", "keys list"


def spoil(url, statement):
    engine = connect(url)
    migrate(engine)
    with engine.begin() as connection:
        connection.execute(text(statement))
    engine.dispose()


def last_words(command, home):
    inherited = {name: each for name, each in os.environ.items() if not name.startswith("OUTPACE")}
    own = {"OUTPACE_HOME": str(home), "OUTPACE_BROKER_URL": f"redis://127.0.0.1:{spare_port()}"}
    arguments = command.split() + ["--port", str(spare_port())] * (command == "serve")
    ended = subprocess.run(
        [sys.executable, "-P", "-m", "app", *arguments],
        env=inherited | own,
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert (ended.returncode, ended.stdout) == (1, "")
    (line,) = ended.stderr.splitlines()
    return line


@pytest.mark.parametrize("command", COMMANDS)
def test_a_file_whose_tables_are_overwritten(command, tmp_path):
    url = Settings(home=tmp_path, database_url=None).database
    spoil(url, "SELECT 1")
    with closing(sqlite3.connect(url.database)) as connection:
        (size,) = connection.execute("PRAGMA page_size").fetchone()
        pages = "SELECT rootpage FROM sqlite_schema WHERE tbl_name IN ('keys', 'workers')"
        roots = connection.execute(pages).fetchall()
    with (tmp_path / "outpace.db").open("r+b") as file:
        for (page,) in roots:
            file.seek((page - 1) * size)
            file.write(b"\xff" * size)
    assert "damaged" in last_words(command, tmp_path)


def test_a_worker_does_not_wait_for_a_newer_database(tmp_path):
    url = Settings(home=tmp_path, database_url=None).database
    spoil(url, "UPDATE alembic_version SET version_num = '9999'")
    assert "schema 9999, from a newer Outpace" in last_words("worker", tmp_path)


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("UPDATE alembic_version SET version_num = '9999'", "newer Outpace"),
        ("DROP TABLE keys", "damaged .it lacks the tables keys"),
        ("DROP TABLE alembic_version", "already exists"),
    ],
)
def test_a_changed_schema(kind, statement, cause, tmp_path, request):
    given = request.getfixturevalue("postgres_url") if kind == "postgresql" else None
    url = Settings(home=tmp_path, database_url=given).database
    spoil(url, statement)
    with pytest.raises(SystemExit, match=rf"\A.*{cause}.*\Z"):
        open_for_command(url)


@pytest.mark.parametrize("content", [b"date,price\n" * 1000, None], ids=["text", "cut short"])
def test_a_file_that_is_no_whole_database_is_left_as_it_is(content, tmp_path):
    url, file = Settings(home=tmp_path, database_url=None).database, tmp_path / "outpace.db"
    spoil(url, "SELECT 1")
    file.write_bytes(content := content or file.read_bytes()[:20_000])
    with pytest.raises(SystemExit, match=r"damaged .* Restore it from a backup"):
        open_for_command(url)
    assert file.read_bytes() == content
