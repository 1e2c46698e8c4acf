"""What an agent is told about a skill before it loads it."""

import re

from upper.skill.model import Skill

# Where Claude Code cuts a skill's entry in its list.
MAX_OFFER = 1536


def is_offered(skill: Skill) -> bool:
    """Whether the model may choose the skill. If not, only the user can load it, by its name."""
    return str(skill.frontmatter.get("disable-model-invocation")).lower() != "true"


def offer_of(skill: Skill) -> str:
    """The text from which the model decides whether to load the skill."""
    parts = [skill.description]
    when_to_use = skill.frontmatter.get("when_to_use")
    if when_to_use:
        parts.append(str(when_to_use).strip())
    return " - ".join(parts)[:MAX_OFFER]


def is_invoked(name: str, message: str, sign: str = "/") -> bool:
    """Whether the user loads the skill by name: `/name` opens a message, and `$name` may stand anywhere in it."""
    start = "^" if sign == "/" else r"(?<!\w)"
    return bool(re.search(rf"{start}{re.escape(sign + name)}(?![\w/-])", message))
