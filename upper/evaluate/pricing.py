"""Find, before anything is spent, the models of a trial whose cost will be unknown."""

from upper.evaluate.engine_choice import model_name, runs_on_own_model
from upper.evaluate.grading.choice import ModelGrader
from upper.evaluate.request import TrialRequest
from upper.models.agents.codex import configured_model
from upper.models.prices import has_price
from upper.models.select import is_priced
from upper.suite.model import EngineConfig


def unpriced_models(request: TrialRequest) -> list[str]:
    """Their names, as a warning gives them."""
    names = [_unpriced_in(request.engine)]
    for grader in request.graders.values():
        if not isinstance(grader, ModelGrader):
            names.append(_unpriced_in(grader.engine))
        elif not is_priced(grader.name):
            names.append(grader.name)
    return [name for name in names if name]


def _unpriced_in(engine: EngineConfig) -> str | None:
    if runs_on_own_model(engine):
        return None if is_priced(model_name(engine)) else model_name(engine)
    # The others may report a cost of their own, which shows only once they have run.
    if engine.custom or engine.name not in ("codex", "qwen_code"):
        return None
    model = engine.model or (configured_model() if engine.name == "codex" else None)
    if has_price(engine.provider, model):
        return None
    return model or f"the default model of {engine.name}"
