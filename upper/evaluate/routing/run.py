"""Find out which of several skills each request reaches."""

import contextvars
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, Field

from upper.engines.registry import canonical_name
from upper.evaluate.budget import Budget, MeteredModel
from upper.evaluate.options import TrialOptions
from upper.evaluate.pool import TrialPool
from upper.evaluate.request import plan_trials
from upper.evaluate.routing.neighbours import instructions_of, request_key, trigger_cases
from upper.evaluate.routing.table import Route, Routing
from upper.evaluate.subject import Subject
from upper.models.protocol import Model, ModelError
from upper.models.select import choose_fixer, open_model
from upper.models.structured import ask
from upper.results.trial import Trial
from upper.skill.find import SkillLocation
from upper.skill.model import Skill
from upper.skill.offer import is_invoked, is_offered, offer_of
from upper.skill.read import read_skill
from upper.suite.model import DEFAULT_PARALLELISM, Case, SkillSource, Suite
from upper.system.errors import UpperError
from upper.system.events import activity, warn
from upper.system.prompts import render
from upper.system.stop import stop_scope
from upper.system.text import plural

GENERATED_EACH = 4
_NEVER_CHOOSE = ("prompt", "verify")
A = TypeVar("A")
B = TypeVar("B")


@dataclass(frozen=True)
class _Entrant:
    home: Path
    skill: Skill
    cases: list[Case]


class _Requests(BaseModel):
    requests: list[str] = Field(min_length=1)


class _Choice(BaseModel):
    skill: str


def route_requests(locations: Sequence[SkillLocation], options: TrialOptions, budget: Budget) -> Routing:
    """On the engine that the options name; with none, a model chooses from the descriptions alone."""
    if len(options.engines) > 1:
        raise UpperError("route takes one --engine at a time")
    if any(canonical_name(engine) in _NEVER_CHOOSE for engine in options.engines):
        raise UpperError(f"the engine {options.engines[0]} does not choose among skills; try builtin, or no --engine")
    entrants = _entrants(locations)

    @cache
    def fixer() -> Model:
        return MeteredModel(open_model(choose_fixer(options.fixer)), budget)

    routes = _from_cases(entrants)
    with budget.timed():
        # No request is meant to reach a skill that only the user can load.
        offered = [entrant for entrant in entrants if is_offered(entrant.skill)]
        if bare := [entrant for entrant in offered if not any(case.should_trigger for case in entrant.cases)]:
            routes += _generate(fixer(), bare, options)
        if options.engines:
            router, routes = options.engines[0], _on_engine(entrants, routes, options, budget)
        else:
            model = MeteredModel(_tested_model(options), budget) if options.model else fixer()
            router, routes = f"{model.name}, from the descriptions", _by_description(model, entrants, routes, options)
    return Routing.of(router, [entrant.skill.name for entrant in entrants], routes)


def _entrants(locations: Sequence[SkillLocation]) -> list[_Entrant]:
    found: dict[str, _Entrant] = {}
    for place in locations:
        skill = read_skill(place.root)
        if other := found.get(skill.name):
            raise UpperError(f"the name {skill.name} is also that of {other.home}; rename one", place.root)
        found[skill.name] = _Entrant(place.root, skill, trigger_cases(place.root, place.suite_file))
    return list(found.values())


def _tested_model(options: TrialOptions) -> Model:
    return open_model("/".join(filter(None, [options.provider, options.model])), api_key=options.api_key)


def _from_cases(entrants: Sequence[_Entrant]) -> list[Route]:
    """A request that several skills list is asked once."""
    routes: dict[str, Route] = {}
    for entrant in entrants:
        for case in entrant.cases:
            route = routes.setdefault(request_key(case), Route(request=case.inputs[0]))
            (route.expected if case.should_trigger else route.forbidden).append(entrant.skill.name)
    return list(routes.values())


def _generate(model: Model, entrants: Sequence[_Entrant], options: TrialOptions) -> list[Route]:
    def write(entrant: _Entrant) -> list[Route]:
        # From the body, since requests made from the description would always match it.
        text = entrant.skill.body.strip() or entrant.skill.description
        prompt = render("route/requests", text=text, limit=1500 if model.small else 12_000, count=GENERATED_EACH)
        try:
            written = ask(model, "You write test requests for an AI agent.", prompt, _Requests)
        except ModelError as error:
            warn(f"{entrant.skill.name} has no requests: {_only_this_call(error)}")
            return []
        requests = list(dict.fromkeys(filter(None, map(str.strip, written.requests))))[:GENERATED_EACH]
        return [Route(request=request, expected=[entrant.skill.name], generated=True) for request in requests]

    with activity(f"Writing requests for {plural(len(entrants), 'skill')} without trigger cases"):
        return [route for routes in _in_parallel(write, entrants, options) for route in routes]


def _by_description(
    model: Model, entrants: Sequence[_Entrant], routes: Sequence[Route], options: TrialOptions
) -> list[Route]:
    offered = [entrant.skill for entrant in entrants if is_offered(entrant.skill)]
    system = render("route/choose", skills={skill.name: " ".join(offer_of(skill).split()) for skill in offered})
    names = {"none": None, "": None, **{skill.name.casefold(): skill.name for skill in offered}}

    def choose(route: Route) -> Route:
        for entrant in entrants:
            if is_invoked(entrant.skill.name, route.request):
                return route.model_copy(update={"reached": entrant.skill.name})
        try:
            chosen = ask(model, system, render("route/request", request=route.request), _Choice, temperature=0).skill
        except ModelError as error:
            return route.model_copy(update={"error": _only_this_call(error)})
        if (name := chosen.strip(" `").casefold()) not in names:
            return route.model_copy(update={"error": f"the model chose {chosen!r}, which is none of the skills"})
        return route.model_copy(update={"reached": names[name]})

    with activity(f"Routing {plural(len(routes), 'request')}"):
        return _in_parallel(choose, routes, options)


def _only_this_call(error: ModelError) -> str:
    """A fault that would strike every call, such as a refused key, ends the command."""
    if error.fault not in ("bad_reply", "refused"):
        raise error
    return error.message


def _in_parallel(work: Callable[[A], B], items: Iterable[A], options: TrialOptions) -> list[B]:
    with ThreadPoolExecutor(options.parallelism or DEFAULT_PARALLELISM) as pool, stop_scope():
        futures = [pool.submit(contextvars.copy_context().run, work, item) for item in items]
        try:
            return [future.result() for future in futures]
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def _on_engine(
    entrants: Sequence[_Entrant], routes: Sequence[Route], options: TrialOptions, budget: Budget
) -> list[Route]:
    """Each request is a trigger case of the first skill, with all the others installed beside it."""
    host, *others = entrants
    cases = [
        Case(id=f"request-{number}", prompt=route.request, should_trigger=True, generated=True)
        for number, route in enumerate(routes, 1)
    ]
    subject = Subject(host.home, host.skill, Suite(format="skill-up", file="", cases=cases), instructions_of(host.home))
    beside = tuple(SkillSource(path=f"../{other.skill.name}", files=instructions_of(other.home)) for other in others)
    requests = plan_trials(replace(subject, neighbours=beside), options)
    with TrialPool(options, budget, options.parallelism or DEFAULT_PARALLELISM) as pool:
        trials = pool.run(requests, skill="route", label="requests")
    names = [entrant.skill.name for entrant in entrants]
    return [_as_observed(route, trial, names) for route, trial in zip(routes, trials, strict=True)]


def _as_observed(route: Route, trial: Trial, names: Sequence[str]) -> Route:
    loaded = [*([names[0]] if trial.skill_loaded else []), *(n for n in trial.other_skills_loaded if n in names)]
    if not loaded and (trial.skill_loaded is None or not trial.measured):
        return route.model_copy(update={"error": trial.error or "the engine does not tell which skills it loads"})
    # Where several were loaded, a wrong one is what the author needs to see.
    wrong = [name for name in loaded if name in route.forbidden or (route.expected and name not in route.expected)]
    return route.model_copy(update={"reached": next(iter(wrong + loaded), None)})
