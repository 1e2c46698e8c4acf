"""Read a long HTML page with its words first, so that a cut takes styles and scripts rather than content."""

from html.parser import HTMLParser

from upper.documents.kinds import HTML, read_plain
from upper.documents.model import Document

_UNSEEN = ("script", "style")


class _Words(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._hidden = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._hidden = tag in _UNSEEN

    def handle_endtag(self, tag: str) -> None:
        self._hidden = False

    def handle_data(self, data: str) -> None:
        if not self._hidden:
            self.pieces += data.split()


def read_web_page(name: str, data: bytes) -> Document:
    source = read_plain(name, data).text
    words = _Words()
    words.feed(source)
    words.close()
    return Document(HTML, f"[The words on the page]\n{' '.join(words.pieces)}\n[Its source]\n{source}")
