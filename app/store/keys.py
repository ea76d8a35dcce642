"""API keys. Each belongs to one owner, and only its digest is stored."""

import hashlib
import re
import secrets
from collections.abc import Sequence
from contextlib import suppress

from sqlalchemy import select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from app.store.database import Database
from app.store.tables import LOCAL_OWNER, KeyRow, now
from outpace.errors import ConflictError, InvalidRequestError, NotFoundError

REREAD_SECONDS = 0.5
"""Every API process knows of a change to the keys within this time."""

_NAME = re.compile(r"\w[\w.@-]{0,63}")


def digest(key: str) -> str:
    """What is stored for a key. It is long and random, so it needs no salt and no slow hash."""
    return hashlib.sha256(key.encode()).hexdigest()


def create(session: Session, owner: str, replace: bool = False) -> str:
    """Returns the key, which cannot be shown again. It sees all that `owner` ever stored."""
    if not _NAME.fullmatch(owner):
        raise InvalidRequestError("A name is up to 64 letters, digits and the signs . @ _ -")
    row = session.get(KeyRow, owner)
    if row and row.digest and not replace:
        raise ConflictError(f"{owner} has a key already; --replace revokes it and makes another.")
    key = f"outpace_{secrets.token_hex(24)}"
    session.merge(KeyRow(owner=owner, digest=digest(key), created_at=now()))
    return key


def revoke(session: Session, owner: str) -> None:
    """Ends the owner's key. What they stored stays, for a later key of the same name."""
    row = session.get(KeyRow, owner)
    if row is None:
        raise NotFoundError(f"{owner} has no key; see `outpace keys list`.")
    row.digest = None


def every_key(session: Session) -> Sequence[KeyRow]:
    """Every owner's row, revoked ones too, by name."""
    return session.scalars(select(KeyRow).order_by(KeyRow.owner)).all()


def install_first(database: Database, key: str) -> None:
    """Gives `key` to the owner of what was stored without keys, unless they have had one."""
    with suppress(IntegrityError), database.begin() as session:  # Another replica may do the same.
        if session.get(KeyRow, LOCAL_OWNER) is None:
            session.add(KeyRow(owner=LOCAL_OWNER, digest=digest(key)))
