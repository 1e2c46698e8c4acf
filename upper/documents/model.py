"""What reading a file gives."""

import base64
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Picture:
    """A PNG or JPEG that is small enough for every provider."""

    label: str
    media_type: str
    data: bytes = field(repr=False)

    @property
    def caption(self) -> str:
        return f"A picture of {self.label!r}:"

    @property
    def base64(self) -> str:
        return base64.b64encode(self.data).decode()

    @property
    def data_url(self) -> str:
        return f"data:{self.media_type};base64,{self.base64}"


@dataclass
class Document:
    kind: str
    """Such as `text`, `PDF` or `spreadsheet`."""
    text: str = ""
    pictures: list[Picture] = field(default_factory=list)
    corrupt: str = ""
    """Why the file is not what its name says. That is the fault of whoever wrote it."""
    left_out: list[str] = field(default_factory=list)
    """What upper's own limits kept out of the text and the pictures. That is no fault of the file."""

    @property
    def text_with_notes(self) -> str:
        """The text, after a line for anything that is wrong or left out."""
        lines = []
        if self.corrupt:
            lines.append(f"[This is not a valid {self.kind}: {self.corrupt}]")
        for part in self.left_out:
            lines.append(f"[Not shown: {part}]")
        if self.text:
            lines.append(self.text)
        return "\n".join(lines)
