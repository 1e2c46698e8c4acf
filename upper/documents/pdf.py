"""Read a PDF: its text and form fields page by page, and pictures of its pages."""

import ctypes
from collections.abc import Callable
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from upper.documents.image import MAX_SIDE, as_picture
from upper.documents.kinds import PDF
from upper.documents.model import Document

MAX_PAGES = 200
MAX_PICTURES = 6
_TOLERANCE_POINTS = 1


def read_pdf(name: str, data: bytes) -> Document:
    try:
        pdf = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code not in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise
        return Document(PDF, "The PDF is encrypted.", left_out=["its contents, which need a password"])
    pdf.init_forms()
    document = Document(PDF)
    lines = _properties(pdf)
    for index in range(min(len(pdf), MAX_PAGES)):
        page = pdf[index]
        width, height = page.get_size()
        lines.append(f"[Page {index + 1} of {len(pdf)}, {width:.0f} x {height:.0f} pt]")
        lines += _page_lines(page)
        lines += _form_fields(pdf, page)
        # The last page is where a total or a signature goes wrong.
        if index < MAX_PICTURES - 1 or index == len(pdf) - 1:
            drawn = page.render(scale=MAX_SIDE / max(width, height)).to_pil()
            document.pictures.append(as_picture(f"{name}, page {index + 1}", drawn))
    if len(pdf) > MAX_PAGES:
        document.left_out.append(f"everything after page {MAX_PAGES}")
    if len(pdf) > MAX_PICTURES:
        document.left_out.append(f"pictures of pages {MAX_PICTURES} to {len(pdf) - 1}")
    document.text = "\n".join(lines)
    return document


def _properties(pdf: pdfium.PdfDocument) -> list[str]:
    lines = []
    for key in ("Title", "Author"):
        value = pdf.get_metadata_value(key)
        if value:
            lines.append(f"[{key} property: {value}]")
    return lines


def _page_lines(page: pdfium.PdfPage) -> list[str]:
    """Text that runs off the page is still in the file, so it is set apart from what a reader sees."""
    text = page.get_textpage()
    left, bottom, right, top = page.get_bbox()
    lines = [_clean(text.get_text_bounded(left, bottom, right, top)) or "[No text on this page]"]
    for index in range(text.count_rects()):
        box = text.get_rect(index)
        overhangs = {"left": left - box[0], "bottom": bottom - box[1], "right": box[2] - right, "top": box[3] - top}
        edge = max(overhangs, key=lambda side: overhangs[side])
        if overhangs[edge] > _TOLERANCE_POINTS:
            lost = _clean(text.get_text_bounded(*box))
            lines.append(f"[Runs {overhangs[edge]:.0f} pt past the {edge} edge, and is cut off or unseen: {lost}]")
    return lines


def _clean(text: str) -> str:
    # PDFium marks a hyphen at the end of a line with a control code.
    return text.replace("\r\n", "\n").replace("\x02", "-\n").strip()


def _form_fields(pdf: pdfium.PdfDocument, page: pdfium.PdfPage) -> list[str]:
    if not pdf.formenv:
        return []
    lines = []
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        if raw.FPDFAnnot_GetSubtype(annotation) == raw.FPDF_ANNOT_WIDGET:
            name = _field_text(raw.FPDFAnnot_GetFormFieldName, pdf, annotation)
            value = _field_text(raw.FPDFAnnot_GetFormFieldValue, pdf, annotation)
            lines.append(f"[Form field {name}: {value}]")
        raw.FPDFPage_CloseAnnot(annotation)
    return lines


def _field_text(getter: Callable[..., int], pdf: pdfium.PdfDocument, annotation: Any) -> str:
    size = getter(pdf.formenv, annotation, None, 0)
    buffer = ctypes.create_string_buffer(size)
    getter(pdf.formenv, annotation, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return buffer.raw.decode("utf-16-le", errors="replace").rstrip("\0")
