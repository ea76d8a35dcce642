"""Turning bytes into text."""

import logging

from bs4.dammit import UnicodeDammit

from outpace.errors import InvalidDataError

WESTERN = "cp1252"

logging.getLogger("bs4.dammit").disabled = True  # It logs a false warning for an empty file.


def decode(content: bytes, encoding: str | None = None) -> tuple[str, str]:
    """The text and its encoding: the one given, or else Unicode or Western European."""
    given = [encoding.lower()] if encoding else []
    # Latin-1 fits any bytes. It comes last, so that the library never goes on to guess.
    found = UnicodeDammit(content, given, user_encodings=["utf-8", WESTERN, "latin-1"])
    text, used = found.unicode_markup or "", found.original_encoding or "utf-8"
    if text and (len(found.tried_encodings) > (1 if given else 2) or "\0" in text):
        raise InvalidDataError(
            f"The file is not {encoding or 'Unicode or Western European'} text without NUL "
            "characters, nor a workbook, Parquet, zip or gzip. If it is text, give its encoding, "
            "such as cp1251, gbk or utf-16-le.",
            "/encoding",
        )
    return text, used
