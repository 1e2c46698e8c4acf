"""One call to a custom engine: its input, and the templates that may refer to it."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from upper.engines.protocol import Fault, Job
from upper.engines.variables import expand
from upper.suite.model import CustomEngine
from upper.suite.templates import is_secret_reference, names_in, why_not_public
from upper.system.errors import UpperError
from upper.system.files import inside
from upper.system.secrets import remember_secret

_STRUCTURED = ("session_input", "messages", "kwargs")
_DEFAULT_INPUT, _DEFAULT_OUTPUT = "inputs/messages.json", "outputs/session-result.json"


@dataclass(frozen=True)
class Response:
    """What a transport brought back."""

    body: str = ""
    exit_code: int = 0
    stderr: str = ""
    fault: Fault | None = None
    error: str = ""


@dataclass(frozen=True)
class Call:
    job: Job
    custom: CustomEngine
    messages: Sequence[str] = ()
    session_id: str = ""
    timeout: float | None = None

    def text(self, template: str, setting: str) -> str:
        return expand(template, f"engine.custom.{setting}", self._lookup)

    def public(self, template: str, setting: str) -> str:
        """For what other users of the machine, or a server's log, can see."""
        if problem := why_not_public(template, f"engine.custom.{setting}", self._kwargs):
            raise UpperError(problem)
        return self.text(template, setting)

    def path(self, template: str, setting: str) -> Path:
        if path := inside(self.job.workspace, self.public(template, setting)):
            return path
        raise UpperError(f"engine.custom.{setting} must stay inside the workspace, and {template!r} does not")

    def body(self, template: Any) -> Any:
        if isinstance(template, dict):
            return {key: self.body(value) for key, value in template.items()}
        if isinstance(template, list):
            return [self.body(value) for value in template]
        if not isinstance(template, str):
            return template
        whole = next((name for name in _STRUCTURED if template == f"${{{name}}}"), None)
        return self._structured(whole) if whole else self.text(template, "http.request_body")

    @cached_property
    def env(self) -> dict[str, str]:
        return {name: self.text(value, f"env.{name}") for name, value in self.custom.env.items()}

    @property
    def private_values(self) -> list[str]:
        """Any value of `env` may be a credential, except one that only hands on a fact of the trial."""
        facts = {f"${{{name}}}" for name in self._facts}
        return [value for name, value in self.env.items() if self.custom.env[name] not in facts]

    @cached_property
    def input_file(self) -> Path:
        return self._file("input_file", _DEFAULT_INPUT)

    @cached_property
    def output_file(self) -> Path:
        return self._file("output_file", _DEFAULT_OUTPUT)

    @property
    def session_input(self) -> dict[str, Any]:
        optional = {"model": self._model, "session_id": self.session_id}
        return {
            "case_id": self.job.case_id,
            "variant": self.job.variant,
            "workspace": str(self.job.workspace),
            **{key: value for key, value in optional.items() if value},
            "messages": self._structured("messages"),
            "max_turns": self.job.max_turns,
            "timeout_seconds": self._seconds,
        }

    @property
    def _model(self) -> str:
        config = self.job.config
        return f"{config.provider}/{config.model}" if config.provider and config.model else config.model or ""

    @property
    def _seconds(self) -> int:
        return max(1, round(self.timeout)) if self.timeout else 0

    def _file(self, setting: str, default: str) -> Path:
        template = getattr(self.custom.local, setting, None) or default
        if {"input_file", "output_file"} & set(names_in(template)):
            raise UpperError(f"engine.custom.local.{setting} may not use ${{input_file}} or ${{output_file}}")
        return self.path(template, f"local.{setting}")

    def _structured(self, name: str) -> Any:
        if name == "messages":
            return [{"role": "user", "content": message} for message in self.messages]
        return {key: self._kwarg(key) for key in self._kwargs} if name == "kwargs" else self.session_input

    @property
    def _kwargs(self) -> dict[str, str]:
        return {**self.custom.kwargs, **self.job.config.kwargs}

    def _kwarg(self, key: str) -> str | None:
        if (template := self._kwargs.get(key)) is None:
            return None
        if any(name.startswith("kwargs") for name in names_in(template)):
            raise UpperError(f"engine.custom.kwargs.{key} may not refer to kwargs")
        value = self.text(template, f"kwargs.{key}")
        if is_secret_reference(f"kwargs.{key}", self._kwargs):
            remember_secret(value)
        return value

    def _api_key(self) -> str:
        key = self.job.api_key
        if not key and self.job.config.provider:
            from upper.models.credentials import credentials_for

            key = credentials_for(self.job.config.provider).api_key
        remember_secret(key)
        return key or ""

    def _lookup(self, name: str) -> str | None:
        if name.startswith("kwargs."):
            return self._kwarg(name.removeprefix("kwargs."))
        if name.removesuffix("_json") in _STRUCTURED:
            return json.dumps(self._structured(name.removesuffix("_json")), ensure_ascii=False)
        if name in ("input_file", "output_file"):
            return str(getattr(self, name))
        if name == "api_key":
            return self._api_key()
        # What the engine's own settings name is its credential, even where the trial gets none of the user's.
        return self._facts.get(name, self.job.env.get(name) or os.environ.get(name) or None)

    @property
    def _facts(self) -> dict[str, str]:
        job = self.job
        return {
            "workspace": str(job.workspace),
            "prompt": self.messages[0] if len(self.messages) == 1 else "",
            "model": self._model,
            "model_provider": job.config.provider or "",
            "model_name": job.config.model or "",
            "case_id": job.case_id,
            "variant": job.variant,
            "max_turns": str(job.max_turns),
            "timeout_seconds": str(self._seconds),
            "session_id": self.session_id,
        }
