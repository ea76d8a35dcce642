"""Writing small files, and reading them back."""

import gzip
import io
import zipfile

import openpyxl
import pytest

import outpace


def as_bytes(content):
    return content if isinstance(content, bytes) else content.encode()


def read(content, values="returns", **options):
    return outpace.read(as_bytes(content), values=values, **options)


def refusal(content, values="returns", **options):
    """The option that the error points at, and its detail."""
    with pytest.raises(outpace.OutpaceError) as caught:
        read(content, values, **options)
    return next((each.pointer for each in caught.value.errors), None), caught.value.detail


def gzipped(content):
    return gzip.compress(as_bytes(content), mtime=0)


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def workbook(far=None, **sheets):
    """`far` is a cell of the last sheet to fill as well."""
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    if far:
        sheet[far] = 1
    book.save(buffer)
    return buffer.getvalue()
