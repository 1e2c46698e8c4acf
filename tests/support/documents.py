"""Small files of each kind that a skill may produce."""

from io import BytesIO


def saved(thing, *arguments):
    buffer = BytesIO()
    thing.save(buffer, *arguments)
    return buffer.getvalue()


def pdf(*pages, password=None):
    """Each page is a list of (x, y, text)."""
    from reportlab.pdfgen.canvas import Canvas

    canvas = Canvas(BytesIO(), pagesize=(300, 200), invariant=True, encrypt=password)
    for page in pages:
        for x, y, text in page:
            canvas.drawString(x, y, text)
        canvas.showPage()
    return canvas.getpdfdata()


def png(size=(8, 8)):
    from PIL import Image

    return saved(Image.new("RGB", size, "red"), "PNG")


def xlsx(*rows):
    from openpyxl import Workbook

    book = Workbook()
    for row in rows:
        book.active.append(row)
    return saved(book)
