"""A model that plays the user."""

from collections.abc import Sequence

from pydantic import BaseModel, model_validator

from upper.evaluate.budget import Budget, MeteredModel
from upper.evaluate.faults import Deadline, TrialFault, fault_of
from upper.models.credentials import credentials_for
from upper.models.select import open_model
from upper.models.structured import ask
from upper.suite.model import Simulator
from upper.system.errors import UpperError
from upper.system.prompts import render
from upper.system.secrets import redact


class UserMove(BaseModel):
    message: str = ""
    stop: bool = False
    reason: str = ""

    @model_validator(mode="after")
    def _says_or_stops(self) -> "UserMove":
        if not self.stop and not self.message.strip():
            raise ValueError("give a message, or set stop to true")
        return self


class SimulatedUser:
    def __init__(self, settings: Simulator | None, scenario: str | None, deadline: Deadline, meter: Budget) -> None:
        self._settings, self._scenario, self._deadline, self._meter = settings, scenario or "", deadline, meter

    def next_move(self, exchanges: Sequence[tuple[str, str]], instruction: str = "") -> UserMove:
        if not (settings := self._settings):
            raise TrialFault("setup", "the case has a simulated user, so the suite needs a `user_simulator` block")
        # Masked before the template cuts it, or half of a key might get through.
        exchanges = [(said, redact(reply)) for said, reply in exchanges]
        prompt = render("evaluate/user", scenario=self._scenario, exchanges=exchanges, instruction=instruction)
        try:
            found = credentials_for(settings.provider, protocol=settings.protocol)
            if settings.provider != settings.protocol and not found.base_url:
                raise UpperError(f"no address is set for the provider {settings.provider}")
            model = open_model(f"{settings.protocol}/{settings.model}", base_url=found.base_url, api_key=found.api_key)
            timeout = self._deadline.left(settings.timeout_seconds)
            system = render("evaluate/user_system")
            return ask(MeteredModel(model, self._meter), system, prompt, UserMove, timeout=timeout)
        except UpperError as error:
            raise TrialFault(fault_of(error, "setup"), f"the simulated user failed: {error}") from error
