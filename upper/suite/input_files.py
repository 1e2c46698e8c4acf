"""Where the input files of an evals.json case go, and how the agent learns of them."""

import posixpath
import re
from collections.abc import Sequence

_NOTE = "Input files:"


def place_named(prompt: str, path: str) -> str | None:
    """Where in the workspace the prompt expects the input that is stored at `path`, if it says."""
    name = posixpath.basename(path)
    mentions = re.findall(rf"(?a)(?<![\w.~/-])((?:[\w.~-]*/)*{re.escape(name)})(?![\w-]|\.\w)", prompt)
    places: list[str] = [posixpath.normpath(mention) for mention in mentions]
    if path in places or _leads_to(prompt, path):
        return path
    for place in places:
        if not place.startswith(("/", "~", "../")):
            return place
    return name if name in prompt else None


def with_input_note(prompt: str, places: Sequence[str]) -> str:
    """Tell the agent of the inputs that the prompt does not lead it to, as the Agent Skills guide does."""
    untold = [place for place in places if not _leads_to(prompt, place)]
    if not untold:
        return prompt
    listed = ", ".join(f"./{place}" for place in untold)
    return f"{prompt.rstrip()}\n\n{_NOTE} {listed}"


def _leads_to(prompt: str, place: str) -> bool:
    """A bare name does not: "a file in my downloads called customers.csv" sends the agent elsewhere."""
    start = r"(?:\./)?" if "/" in place else r"\./"
    return bool(re.search(rf"(?a)(?<![\w.~/-]){start}{re.escape(place)}", prompt))
