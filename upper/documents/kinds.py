"""Tell a file's kind by its name, and read the kinds that need no library."""

import re
from pathlib import PurePosixPath

from upper.documents.model import Document
from upper.system.text import decode

PDF = "PDF"
WORD = "Word document"
SPREADSHEET = "spreadsheet"
SLIDES = "presentation"
IMAGE = "image"
ARCHIVE = "archive"
HTML = "HTML page"
TEXT = "text"

_SUFFIXES = {
    PDF: ".pdf",
    WORD: ".docx",
    SPREADSHEET: ".xlsx .xlsm .xltx",
    SLIDES: ".pptx",
    IMAGE: ".png .jpg .jpeg .gif .webp .bmp .tif .tiff .ico",
    ARCHIVE: ".zip .skill .epub .jar .whl .odt .ods .odp .tar .tgz .gz .bz2 .xz",
    HTML: ".html .htm",
}
# These are text even when a program saved them in an old encoding.
_ALWAYS_TEXT = (".csv", ".tsv", ".txt", ".md", ".json", ".html", ".htm", ".xml", ".log")
_EMBEDDED_DATA = re.compile(r"(;base64,)[A-Za-z0-9+/=]{200,}")


def kind_of(name: str) -> str:
    """Return the kind that a file's name promises. Any other file may be text."""
    suffix = PurePosixPath(name).suffix.lower()
    for kind, suffixes in _SUFFIXES.items():
        if suffix in suffixes.split():
            return kind
    return TEXT


def read_plain(name: str, data: bytes) -> Document:
    """Read a file as text, without the Base64 of any picture or font that it embeds."""
    decoded = decode(data)
    if decoded:
        text = decoded[0]
    elif name.lower().endswith(_ALWAYS_TEXT):
        text = data.decode(errors="replace")
    else:
        return Document("binary file", left_out=["its contents, since upper cannot read this kind of file"])
    return Document(TEXT, _EMBEDDED_DATA.sub(r"\1...", text))
