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


def spreadsheet(rows, repeats=1):
    """An ods file. Each row, and each cell, is there `repeats` times."""

    def cell(value):
        if hasattr(value, "date"):
            return f'office:value-type="date" office:date-value="{value.date()}"'
        if isinstance(value, str):
            return f'office:value-type="string" office:string-value="{value}"'
        return f'office:value-type="float" office:value="{value}"'

    times = f'table:number-columns-repeated="{repeats}"'
    body = "".join(
        f'<table:table-row table:number-rows-repeated="{repeats}">'
        + "".join(f"<table:table-cell {times} {cell(value)}/>" for value in row)
        + "</table:table-row>"
        for row in rows
    )
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest:manifest/>",
            "content.xml": f'<table:table table:name="Data">{body}</table:table>',
        }
    )
