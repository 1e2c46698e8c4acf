"""Draw the review page. It is one file, whether it is served or saved."""

import base64
import hashlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup

from upper import report
from upper.documents import read_document
from upper.documents.showing import by_importance
from upper.improve.pairs import Pair
from upper.improve.review.feedback import Feedback
from upper.improve.review.sheet import Sheet
from upper.report.text import clean, diff_lines
from upper.system.text import clip

_TEMPLATES = Path(__file__).parent / "templates"
_MAX_TEXT = 100_000
_MAX_PREVIEWS = 10
_MAX_DOWNLOAD_BYTES = 2 * 2**20


@dataclass
class Preview:
    name: str
    size: int
    download: str = ""
    pictures: tuple[str, ...] = ()
    web_page: str = ""
    """Shown in a frame that may run no script and load nothing."""
    prose: Markup | None = None
    text: str = ""


def draw_page(sheet: Sheet, feedback: Feedback, *, served: bool) -> str:
    script = (_TEMPLATES / "review.js").read_text(encoding="utf-8")
    data = {
        "served": served,
        "labels": {"old": sheet.old_label, "new": sheet.new_label, "tie": "about the same"},
        "pairs": [_pair_data(pair, feedback) for pair in sheet.pairs],
    }
    template = _environment().get_template("review.html")
    return template.render(
        sheet=sheet,
        data=data,
        served=served,
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _pair_data(pair: Pair, feedback: Feedback) -> dict[str, object]:
    note = feedback.notes.get(pair.id)
    return {
        "id": pair.id,
        "sides": pair.sides,
        "judge": pair.judgement and pair.judgement.winner,
        "note": note and note.model_dump(),
        "handled": feedback.handled.get(pair.id),
    }


def _shown(text: object) -> str:
    return clip(clean(text), _MAX_TEXT)


def _prose(text: str) -> Markup:
    """Render Markdown. Its HTML, links and images stay text, so that nothing in it loads or leads anywhere."""
    parser = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"])
    parser.disable(["link", "image", "autolink", "reference"])
    return Markup(parser.render(_shown(text)))


def _previews(files: dict[str, bytes], request: str) -> list[Preview]:
    previews: list[Preview] = []
    for name in by_importance(files, request):
        data = files[name]
        preview = Preview(name, len(data))
        if len(data) <= _MAX_DOWNLOAD_BYTES:
            preview.download = _data_url("application/octet-stream", data)
        if len(previews) < _MAX_PREVIEWS:
            _fill(preview, data)
        previews.append(preview)
    return previews


def _fill(preview: Preview, data: bytes) -> None:
    suffix = PurePosixPath(preview.name).suffix.lower()
    if suffix in (".html", ".htm"):
        preview.web_page = clip(clean(data.decode(errors="replace")), 10 * _MAX_TEXT)
    elif suffix == ".svg" and preview.download:
        # As an image, an SVG runs no script.
        preview.pictures = (_data_url("image/svg+xml", data),)
    else:
        document = read_document(preview.name, data)
        preview.pictures = tuple(picture.data_url for picture in document.pictures)
        if suffix == ".md":
            preview.prose = _prose(document.text_with_notes)
        else:
            preview.text = _shown(document.text_with_notes)


def _data_url(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


@cache
def _environment() -> Environment:
    report_templates = Path(report.__file__).parent / "templates"
    environment = Environment(
        loader=FileSystemLoader([_TEMPLATES, report_templates]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(shown=_shown, prose=_prose, previews=_previews, diff_lines=diff_lines)
    return environment
