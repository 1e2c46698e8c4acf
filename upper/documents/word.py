"""Read a Word document: paragraphs with their styles, tables, tracked changes, headers and comments."""

from io import BytesIO
from typing import Any

import docx
from docx.document import Document as WordFile
from docx.oxml.ns import qn
from docx.table import Table
from docx.text.paragraph import Paragraph
from docx.text.run import Run

from upper.documents.kinds import WORD
from upper.documents.model import Document


def open_word(data: bytes) -> WordFile:
    return docx.Document(BytesIO(data))


def read_word(word: WordFile) -> Document:
    lines = []
    for section in word.sections:
        if section.page_width and section.page_height:
            lines.append(f"[Pages of {section.page_width.pt:.0f} x {section.page_height.pt:.0f} pt]")
        for name, part in (("Header", section.header), ("Footer", section.footer)):
            if not part.is_linked_to_previous:
                lines.append(f"[{name}: {' '.join(_blocks(part._element, part))}]")
    lines += _blocks(word.element.body, word)
    for comment in word.comments:
        lines.append(f"[Comment by {comment.author}: {comment.text}]")
    return Document(WORD, "\n".join(lines), left_out=["how its pages look when they are laid out, and any footnotes"])


def _blocks(element: Any, owner: Any) -> list[str]:
    lines = []
    for child in element:
        if child.tag == qn("w:p"):
            lines.append(_paragraph(Paragraph(child, owner)))
        elif child.tag == qn("w:tbl"):
            lines += _table(Table(child, owner))
        else:
            # A table of contents or a form control wraps its paragraphs.
            lines += _blocks(child, owner)
    return [line for line in lines if line]


def _table(table: Table) -> list[str]:
    lines = []
    for row in table.rows:
        cells = [" ".join(_blocks(cell, table)) for cell in row._tr.tc_lst]
        lines.append(f"| {' | '.join(cells)} |")
    return lines


def _paragraph(paragraph: Paragraph) -> str:
    # The library's own `text` leaves out tracked insertions.
    text = "".join(_run(Run(run, paragraph)) for run in paragraph._p.iter(qn("w:r")))
    text = text.replace("****", "")
    if not text.strip():
        return ""
    if paragraph._p.xpath("./w:pPr/w:numPr"):
        text = f"[list item] {text}"
    if paragraph.style is not None and paragraph.style.name != "Normal":
        text = f"[{paragraph.style.name}] {text}"
    return text


def _run(run: Run) -> str:
    element = run._r
    if element.xpath("ancestor::w:del"):
        return f"[deleted: {''.join(element.xpath('./w:delText/text()'))}]"
    text = run.text
    if text.strip() and run.bold:
        text = f"**{text}**"
    if text.strip() and run.italic:
        text = f"_{text}_"
    for instruction in element.xpath("./w:instrText/text()"):
        text += f"[field {instruction.strip()}]"
    if element.xpath("./w:drawing"):
        text += "[picture]"
    if element.xpath("./w:br[@w:type='page']"):
        text += "[page break]"
    if element.xpath("ancestor::w:ins"):
        return f"[inserted: {text}]"
    return text
