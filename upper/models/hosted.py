"""A model behind HTTP: waits out rate limits and outages, and learns what its server lacks."""

import random
import re
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from email.utils import parsedate_to_datetime
from functools import partial

from upper.models.credentials import variable
from upper.models.emulated_tools import complete_with_emulated_tools
from upper.models.limits import AT_LIMIT, MUST_WAIT, OUT_OF_CREDIT, is_lasting, is_out_of_credit
from upper.models.pictures import pictures_in, with_pictures_placed, without_pictures
from upper.models.protocol import ModelError, OnText, RateLimited, Reply, Request
from upper.models.waiting import stoppable, time_limit
from upper.models.wire import CallFailed, Endpoint, Wire
from upper.system.events import emit, warn
from upper.system.secrets import redact
from upper.system.stop import pause
from upper.system.text import clip

MAX_RETRIES = 6
MAX_CONNECTION_RETRIES = 2
FIRST_WAIT_SECONDS = 1.0
MAX_WAIT_SECONDS = 120.0
_LONGEST_WAIT_SECONDS = 400 * 86400
_TOO_LONG = re.compile(r"context.(length|window|size)|too long|too many tokens|maximum context|request too large", re.I)
_RETRY_DELAY = re.compile(r"(?:retry in |retryDelay\W+)(\d+(?:\.\d+)?)s")
_NO_TOOLS = re.compile(r"not support (tools|tool|function)|tools? (are |is )?not supported|tool.choice|--jinja", re.I)
_NO_PICTURES = re.compile(r"image|multi.?modal|\bvision|content.{0,60}\bstring", re.I)
_WANTS_RESPONSES = re.compile(r"v1/responses|responses api", re.I)


class HostedModel:
    def __init__(
        self,
        endpoint: Endpoint,
        wire: Wire,
        *,
        responses_wire: Wire | None = None,
        lacks: Iterable[str] = (),
        is_small: Callable[[], bool] = lambda: False,
    ) -> None:
        """`responses_wire` takes over if the server says that this model is only served there."""
        self._endpoint, self._wire, self._responses_wire = endpoint, wire, responses_wire
        self._lacks = frozenset(lacks)
        self._is_small = is_small

    @property
    def name(self) -> str:
        return self._endpoint.name

    @property
    def small(self) -> bool:
        return self._is_small()

    def complete(self, request: Request, on_text: OnText | None = None) -> Reply:
        failures: list[CallFailed] = []
        try:
            with time_limit(request.timeout, self.name):
                return self._persist(request, on_text, failures)
        except ModelError as error:
            # Time that went on waiting for the provider is not the model's slowness.
            if error.fault == "timeout" and failures:
                raise self._explain(failures[-1]) from None
            raise

    def _persist(self, request: Request, on_text: OnText | None, failures: list[CallFailed]) -> Reply:
        shown = _Shown(on_text)
        while True:
            wire, lacks = self._wire, self._lacks
            if request.tools and "tools" in lacks:
                return complete_with_emulated_tools(self, request, on_text)
            sent = without_pictures(request) if "pictures" in lacks else with_pictures_placed(request)
            try:
                reply = stoppable(partial(wire.send, sent, without=lacks), shown.add)
                return replace(reply, saw_pictures=bool(pictures_in(sent.messages)))
            except CallFailed as failure:
                limit = self._lasting_limit(failure)
                if limit:
                    raise limit from None
                if not self._adapt(sent, failure, wire, lacks):
                    failures.append(failure)
                    self._back_off(failure, len(failures))
                shown.start_again()

    def _adapt(self, request: Request, failure: CallFailed, wire: Wire, lacks: frozenset[str]) -> bool:
        """`wire` and `lacks` are as they were for the failed attempt; another thread may have learnt since."""
        if failure.status not in (400, 404, 422, 500, 501) or _TOO_LONG.search(failure.message):
            return False
        if self._responses_wire not in (None, wire) and _WANTS_RESPONSES.search(failure.message):
            self._wire = self._responses_wire or wire
            return True
        named = ["tools"] if request.tools and _NO_TOOLS.search(failure.message) else []
        if pictures_in(request.messages) and _NO_PICTURES.search(failure.message):
            named.append("pictures")
        for feature, clues in wire.optional.items():
            if feature not in lacks and any(re.search(rf"\b{clue}", failure.message, re.I) for clue in clues):
                named.append(feature)
        self._lacks |= set(named[:1])
        return bool(named)

    def _back_off(self, failure: CallFailed, count: int) -> None:
        """Wait before the next attempt, or raise if there should be none."""
        status = failure.status
        asked = _asked_wait(failure)
        wait = FIRST_WAIT_SECONDS * 2 ** (count - 1) * random.uniform(0.75, 1.25) if asked is None else asked
        error = self._explain(failure)
        if status == 429:
            emit(RateLimited(self.name, wait))
        passing = error.fault == "rate_limit" or status is None or status in (408, 409) or status >= 500
        retries = MAX_CONNECTION_RETRIES if status is None else MAX_RETRIES
        if not passing or count > retries or wait > MAX_WAIT_SECONDS:
            raise error from None
        if wait >= 5:
            warn(f"{self.name} is {'rate-limited' if status == 429 else 'unavailable'}; waiting to try again.")
        pause(wait)

    def _lasting_limit(self, failure: CallFailed) -> ModelError | None:
        """The error for a limit that no retry will outwait, if this failure is one."""
        if failure.status not in (400, 402, 403, 429):
            return None
        said, complaint = _said(failure), f"{failure.message} {failure.body}"
        if failure.status == 402 or is_out_of_credit(complaint):
            source = self._endpoint.credentials.key_source
            return ModelError(f"the account behind {source} {OUT_OF_CREDIT}: {said}", "auth")
        wait = _asked_wait(failure) or 0
        when = ""
        if wait > MAX_WAIT_SECONDS:
            then = datetime.now().astimezone() + timedelta(seconds=min(wait, _LONGEST_WAIT_SECONDS))
            when = f" and {MUST_WAIT} {then:%Y-%m-%d %H:%M %Z}"
        if is_lasting(complaint):
            return ModelError(f"{self.name} {AT_LIMIT}{when}: {said}", "rate_limit")
        if when and failure.status == 429:
            return ModelError(f"{self.name} is rate-limited{when}; then lower --parallelism ({said})", "rate_limit")
        return None

    def _explain(self, failure: CallFailed) -> ModelError:
        status, said = failure.status, _said(failure)
        credentials, name = self._endpoint.credentials, self.name
        url_setting = variable(self._endpoint.provider, "BASE_URL")
        ollama = self._endpoint.provider == "ollama"
        if status is None:
            advice = "start it with `ollama serve`, or set OLLAMA_HOST" if ollama else f"check {url_setting}"
            where = re.sub(r"//[^/]*@", "//", f" at {credentials.base_url}") if credentials.base_url else ""
            return ModelError(f"cannot reach {name}{where} ({said}); {advice if where else 'check the network'}")
        if status in (401, 403) and not credentials.api_key:
            return ModelError(f"{name} needs a key; set {credentials.key_source} (HTTP {status}: {said})", "auth")
        if status in (401, 403):
            return ModelError(f"{name} refused the key; check {credentials.key_source} (HTTP {status}: {said})", "auth")
        if status == 413 or (status < 500 and status != 429 and _TOO_LONG.search(said)):
            return ModelError(f"the request is too long for {name}: {said}", "too_long")
        if status == 429:
            return ModelError(f"{name} is rate-limited; try later or lower --parallelism ({said})", "rate_limit")
        if status == 529:
            return ModelError(f"{name} is overloaded; try later (HTTP 529: {said})", "rate_limit")
        if status == 404:
            advice = f"run `ollama pull {self._endpoint.model}`" if ollama else f"check the name and {url_setting}"
            return ModelError(f"{name} was not found; {advice} ({said})", "bad_request")
        if status == 200:
            return ModelError(f"the server of {name} did not answer as a model; check {url_setting} ({said})")
        return ModelError(f"{name} answered HTTP {status}: {said}", "unavailable" if status >= 500 else "bad_request")


class _Shown:
    """Text that the user has seen cannot be taken back, so a second attempt begins a new paragraph."""

    def __init__(self, on_text: OnText | None) -> None:
        self._on_text = on_text
        self._began = False

    def add(self, text: str) -> None:
        self._began = True
        if self._on_text:
            self._on_text(text)

    def start_again(self) -> None:
        if self._began:
            self.add("\n\n")
        self._began = False


def _said(failure: CallFailed) -> str:
    return clip(" ".join(redact(failure.message).split()), 600)


def _asked_wait(failure: CallFailed) -> float | None:
    """In seconds. The header is a number or a date, and Gemini gives the wait in its error instead."""
    with suppress(ValueError):
        return max(0.0, float(failure.retry_after or ""))
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(failure.retry_after or "").timestamp() - time.time())
    stated = _RETRY_DELAY.search(f"{failure.message} {failure.body}")
    return float(stated[1]) if stated else None
