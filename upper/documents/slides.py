"""Read a presentation: each slide's shapes with their places, and its notes."""

from io import BytesIO
from typing import Any

from pptx import Presentation
from pptx.presentation import Presentation as Deck
from pptx.shapes.group import GroupShape
from pptx.shapes.picture import Picture

from upper.documents.kinds import SLIDES
from upper.documents.model import Document

_UNITS_PER_POINT = 12_700


def open_slides(data: bytes) -> Deck:
    return Presentation(BytesIO(data))


def read_slides(deck: Deck) -> Document:
    lines = [f"[Slides of {_points(deck.slide_width)} x {_points(deck.slide_height)} pt]"]
    for number, slide in enumerate(deck.slides, 1):
        lines.append(f"[Slide {number} of {len(deck.slides)}, layout {slide.slide_layout.name}]")
        for shape in slide.shapes:
            lines += _shape(shape)
        if slide.has_notes_slide and slide.notes_slide.notes_text_frame:
            lines.append(f"[Notes: {slide.notes_slide.notes_text_frame.text}]")
    return Document(SLIDES, "\n".join(lines), left_out=["how its slides look when they are drawn"])


def _shape(shape: Any) -> list[str]:
    place = f"at {_points(shape.left)},{_points(shape.top)}, size {_points(shape.width)} x {_points(shape.height)}"
    lines = [f"[{shape.name} {place}]"]
    if isinstance(shape, GroupShape):
        for member in shape.shapes:
            lines += _shape(member)
    elif isinstance(shape, Picture):
        lines.append("[picture]")
    elif shape.has_text_frame:
        for paragraph in shape.text_frame.paragraphs:
            if paragraph.text.strip():
                lines.append("  " * paragraph.level + paragraph.text.replace("\v", "\n"))
    elif getattr(shape, "has_table", False):
        for row in shape.table.rows:
            lines.append(f"| {' | '.join(cell.text for cell in row.cells)} |")
    elif getattr(shape, "has_chart", False):
        lines += _chart(shape.chart)
    return lines


def _chart(chart: Any) -> list[str]:
    lines = []
    try:
        for plot in chart.plots:
            lines.append(f"[{type(plot).__name__} over {list(plot.categories)}]")
            for series in plot.series:
                lines.append(f"{series.name}: {list(series.values)}")
    except (ValueError, NotImplementedError):
        lines.append("[A chart whose data upper cannot read]")
    return lines


def _points(length: int | None) -> int:
    return round((length or 0) / _UNITS_PER_POINT)
