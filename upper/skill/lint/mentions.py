"""Whether a path that SKILL.md names, outside a link, means a file of the skill itself."""

import glob
import os
import posixpath
import re

from upper.skill.lint.target import Target
from upper.skill.model import SKILL_FILE

_ILLUSTRATION = re.compile(
    r"(?i)\be\.g\.|example|such as|\b(?:creat|generat|sav|writ)(?:e|es|ing)\b|例如|示例|生成|创建"
)
_DENIAL = re.compile(r"(?i)\b(?:not|never|no|without)\b\W*(?:\w+\W+){0,6}$")
_OWNER = re.compile(r"(?i)(?:[\w-]+-skill`?|`'s|(?<!this )skill's|\bits|\btheir) `?$")
_OTHER_CHECKOUT = re.compile(
    r"(?i)\bgit clone\b|\b(?:repo|repository|project)[ -]root\b|\bupstream\b|\b(?:repo|repository|source) checkout\b"
)
_OTHER_SCRIPTS = re.compile(r"\$\{?(?!\w*SKILL_(?:DIR|ROOT))\w+(?::-[^}\n]*)?\}?/scripts/")
_OTHER_SOURCES = re.compile(r"(?<![\w/.-])(?:src|tests|docs|examples|lib|packages)/[\w/-]+\.\w")
_LEVELS_UP = 4


def means_own_file(target: Target, path: str, before: str) -> bool:
    """`before` is the text of its line up to the path."""
    folder = path.partition("/")[0]
    if folder not in ("references", "scripts") and not target.exists(folder):
        return False
    if _ILLUSTRATION.search(before) or _DENIAL.search(before) or _OWNER.search(before):
        return False
    is_anchored = before.endswith("/") and not before.endswith("./")
    if is_anchored or target.respelt(path):
        return True
    return not _may_be_elsewhere(target, path)


def _may_be_elsewhere(target: Target, path: str) -> bool:
    """Many skills work in another project, which has a `scripts/` of its own, or use a neighbour's files."""
    if path.count("/") > 1 and not target.exists(posixpath.dirname(path)):
        return True
    text = target.texts[SKILL_FILE]
    if path.startswith("scripts/") and (_OTHER_CHECKOUT.search(text) or _OTHER_SCRIPTS.search(text)):
        return True
    if path.startswith("scripts/") and not target.exists("scripts") and _OTHER_SOURCES.search(text):
        return True
    # A skill that writes or reviews skills names the files of those.
    if "skill" in target.skill.name.split("-")[:-1] or "skills" in target.skill.name.split("-"):
        return True
    if any(os.path.exists(above / path) for above in target.home.parents[:_LEVELS_UP]):
        return True
    holders = target.home.parent.glob(f"*/{glob.escape(path)}")
    return any(holder.relative_to(target.home.parent).parts[0] in text for holder in holders)
