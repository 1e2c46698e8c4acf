"""`secret`: a credential that the old files did not hold."""

from upper.repair.guards.change import Refusal
from upper.skill.credentials import Credential, credentials_in, is_planted
from upper.skill.snapshot import File, Snapshot
from upper.system.secrets import redact, telltale_secrets


def secret_refusal(old: Snapshot, new: Snapshot) -> Refusal | None:
    """The detail gives the place and the kind, never the value."""
    for path, file in old.changes_to(new).items():
        for found in _credentials(_readable(file)) if file else []:
            planted = file is not None and is_planted(path, _readable(file), found)
            if not planted and not any(found.value in _readable(before) for before in old.values()):
                detail = (
                    f"{redact(path)}:{found.line} adds a credential ({found.kind}). "
                    "Read it from an environment variable, and write a placeholder such as <your-token> in examples."
                )
                return Refusal("secret", detail)
    return None


def _readable(file: File) -> str:
    return file.text or file.data.decode("latin-1")


def _credentials(text: str) -> list[Credential]:
    own = [
        Credential(text.count("\n", 0, text.index(value)) + 1, "a value from your environment", value)
        for value in telltale_secrets()
        if value in text
    ]
    return [*credentials_in(text), *own]
