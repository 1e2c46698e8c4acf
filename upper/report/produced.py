"""The files that trials produced, as the HTML report shows them."""

import base64
from dataclasses import dataclass, field

from upper.documents import Picture, read_document
from upper.documents.kinds import TEXT, kind_of
from upper.documents.showing import by_importance
from upper.results.trial import Trial
from upper.system.text import clip

# For a whole page, so that it is quick to write and to open. The result's folder has every file.
EMBEDDED_BYTES = 24_000_000
MAX_PARSED = 24
_LARGEST_DOWNLOAD = 4_000_000
_PREVIEW_CHARACTERS = 20_000
_PICTURES_PER_FILE = 3


@dataclass
class ShownFile:
    name: str
    size: int
    download: str = ""
    text: str = ""
    pictures: list[Picture] = field(default_factory=list)


class FileShowcase:
    """Hands out one page's room for files, in the order in which they are drawn."""

    def __init__(self) -> None:
        self._room = EMBEDDED_BYTES
        self._parsed = 0

    def files_of(self, trial: Trial, with_previews: bool) -> list[ShownFile]:
        files = trial.produced_files
        shown = []
        for name in by_importance(files, trial.prompt):
            file = ShownFile(name, len(files[name]))
            if with_previews:
                self._add_preview(file, files[name])
            if file.size <= min(self._room, _LARGEST_DOWNLOAD):
                # As plain bytes, so that a browser saves an agent's page or drawing and never runs it.
                file.download = f"data:application/octet-stream;base64,{base64.b64encode(files[name]).decode()}"
                self._room -= len(file.download)
            shown.append(file)
        return shown

    def _add_preview(self, file: ShownFile, data: bytes) -> None:
        needs_a_parser = kind_of(file.name) != TEXT
        if self._room <= 0 or (needs_a_parser and self._parsed >= MAX_PARSED):
            return
        if needs_a_parser:
            self._parsed += 1
        document = read_document(file.name, data)
        file.text = clip(document.text_with_notes, _PREVIEW_CHARACTERS)
        file.pictures = document.pictures[:_PICTURES_PER_FILE]
        self._room -= len(file.text) + sum(len(picture.data_url) for picture in file.pictures)
