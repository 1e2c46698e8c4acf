"""Read a workbook: each cell's value, formula and look."""

import json
from io import BytesIO
from itertools import groupby
from typing import Any

from openpyxl import Workbook, load_workbook

from upper.documents.kinds import SPREADSHEET
from upper.documents.model import Document

MAX_CELLS_PER_SHEET = 10_000
_LEGEND = (
    "[Text is in quotes; numbers and dates are not. A formula is followed by -> and its stored result, if it has one. "
    "One without is worked out when the file is opened.]"
)


def open_spreadsheet(data: bytes) -> tuple[Workbook, Workbook]:
    """Return the workbook twice: with its formulas, and with their stored results."""
    return load_workbook(BytesIO(data)), load_workbook(BytesIO(data), data_only=True)


def read_spreadsheet(books: tuple[Workbook, Workbook]) -> Document:
    formulas, results = books
    document = Document(SPREADSHEET)
    lines = [_LEGEND]
    for name, definition in formulas.defined_names.items():
        lines.append(f"[Name {name}: {definition.attr_text}]")
    for sheet in formulas.worksheets:
        lines.append(f"[Sheet {_quoted(sheet.title)}, {sheet.dimensions}]")
        lines += _layout(sheet)
        lines += _rows(sheet, results[sheet.title], document)
    for name in formulas.sheetnames:
        lines += _drawings(formulas[name], document)
    document.text = "\n".join(lines)
    return document


def _rows(sheet: Any, results: Any, document: Document) -> list[str]:
    # `iter_rows` would make a cell for every gap, which never ends on a sheet with one far-off cell.
    cells = [cell for _, cell in sorted(sheet._cells.items()) if cell.value is not None]
    if len(cells) > MAX_CELLS_PER_SHEET:
        half = MAX_CELLS_PER_SHEET // 2
        gap = f"{cells[half].coordinate} to {cells[-half - 1].coordinate}"
        document.left_out.append(f"the cells {gap} of the sheet {_quoted(sheet.title)}")
        cells = cells[:half] + cells[-half:]
    lines = []
    for _, row in groupby(cells, key=lambda cell: cell.row):
        lines.append(" | ".join(_cell(cell, results) for cell in row))
    return lines


def _cell(cell: Any, results: Any) -> str:
    if cell.data_type == "f":
        # An array formula is an object that holds its text.
        shown = str(getattr(cell.value, "text", cell.value))
        result = results[cell.coordinate]
        if result.value is not None:
            shown += f" -> {_value(result)}"
    else:
        shown = _value(cell)
    look = _look(cell)
    if look:
        shown += f" ({', '.join(look)})"
    return f"{cell.coordinate}: {shown}"


def _value(cell: Any) -> str:
    if cell.data_type == "s":
        return _quoted(cell.value)
    return str(cell.value)


def _look(cell: Any) -> list[str]:
    look = []
    if cell.number_format != "General":
        look.append(f"format {cell.number_format}")
    if cell.font.b:
        look.append("bold")
    if cell.font.i:
        look.append("italic")
    colour = _colour(cell.font.color)
    if colour not in ("", "#000000", "theme 1"):
        look.append(f"colour {colour}")
    if getattr(cell.fill, "patternType", None):
        look.append(f"fill {_colour(cell.fill.fgColor)}")
    if cell.comment:
        look.append(f"comment {_quoted(cell.comment.text)}")
    if cell.hyperlink:
        look.append(f"link {cell.hyperlink.target or cell.hyperlink.location}")
    return look


def _colour(colour: Any) -> str:
    if colour is None:
        return ""
    if colour.type == "rgb":
        return f"#{colour.rgb[-6:]}"
    return f"{colour.type} {colour.value}"


def _layout(sheet: Any) -> list[str]:
    columns, rows = sheet.column_dimensions, sheet.row_dimensions
    facts = {
        "Visibility": sheet.sheet_state.removeprefix("visible"),
        "Panes frozen at": sheet.freeze_panes,
        "Filter": sheet.auto_filter.ref,
        "Merged": ", ".join(sorted(map(str, sheet.merged_cells.ranges))),
        "Column widths": ", ".join(f"{name} {column.width:g}" for name, column in columns.items()),
        "Hidden columns": ", ".join(name for name, column in columns.items() if column.hidden),
        "Hidden rows": ", ".join(str(number) for number, row in rows.items() if row.hidden),
        "Tables": ", ".join(f"{name} {cells}" for name, cells in sheet.tables.items()),
        "Conditional formats": ", ".join(str(rule.sqref) for rule in sheet.conditional_formatting),
        "Validation": ", ".join(f"{rule.sqref} {rule.formula1}" for rule in sheet.data_validations.dataValidation),
    }
    return [f"[{name}: {value}]" for name, value in facts.items() if value]


def _drawings(sheet: Any, document: Document) -> list[str]:
    lines = []
    for chart in sheet._charts:
        sources = []
        for series in chart.series:
            values = series.val or series.yVal
            if values and values.numRef:
                sources.append(values.numRef.f)
        lines.append(f"[{type(chart).__name__} on {_quoted(sheet.title)}{_title(chart)}, of {', '.join(sources)}]")
    if sheet._charts or getattr(sheet, "_images", None):
        document.left_out.append(f"how the charts and pictures on {_quoted(sheet.title)} look")
    return lines


def _title(chart: Any) -> str:
    if not (chart.title and chart.title.tx and chart.title.tx.rich):
        return ""
    words = [run.t for paragraph in chart.title.tx.rich.p for run in paragraph.r]
    return f", titled {_quoted(''.join(words))}"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
