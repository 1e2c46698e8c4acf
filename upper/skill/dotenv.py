"""The files in which a skill's author keeps keys."""

import re

from upper.skill.snapshot import Snapshot

_DOTENV = re.compile(r"(?:^|/)\.env(?:\.[^/]*)?(?<!\.example)(?<!\.sample)(?<!\.template)$")


def without_dotenv(files: Snapshot) -> Snapshot:
    return files.select(lambda path: not _DOTENV.search(path))
