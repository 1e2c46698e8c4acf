"""Have the user's installed skill-up run a trial, and read its result.json."""

import io
import re
from pathlib import Path

from upper.evaluate.artifacts import collect_artifacts
from upper.evaluate.masking import masked
from upper.evaluate.options import TrialOptions
from upper.evaluate.request import TrialRequest, WholeSuite
from upper.evaluate.runners.support import PROGRAM
from upper.evaluate.trial.run import only_triggers
from upper.evaluate.trial.stubs import STUBS
from upper.evaluate.trial.variables import trial_variables, with_model_key
from upper.models.credentials import variable
from upper.results.foreign import checks_of
from upper.results.layout import RESULT
from upper.results.read import read_run
from upper.results.trial import GRADING_REVISION, Trial
from upper.system.errors import UpperError
from upper.system.files import scratch_dir
from upper.system.process import run_process
from upper.system.secrets import redact
from upper.system.text import clip

_START_UP_SECONDS = 600
_RATE_LIMITED = re.compile(r"\b429\b|rate.?limit", re.IGNORECASE)


def run_with_skill_up(options: TrialOptions, request: TrialRequest) -> Trial:
    assert request.whole_suite
    case = request.case
    if (
        case.file.endswith(".json")
        or only_triggers(case)
        or any(name.startswith(f"{STUBS}/") for name in case.context.files)
    ):
        return request.blank_trial("SKIP", "skill-up cannot run trigger cases or stub commands")
    with scratch_dir() as scratch:
        root, output = _copy_skill(request.whole_suite, scratch), scratch / "results"
        env = with_model_key(trial_variables(request, root), request.engine.provider)
        argv = [
            PROGRAM,
            "run",
            str(root / request.whole_suite.file),
            "--output-dir",
            str(output),
            *_flags(options, request),
        ]
        if options.api_key and request.engine.provider:
            env[variable(request.engine.provider, "API_KEY")] = options.api_key
        elif options.api_key:
            argv.append(f"--api-key={options.api_key}")
        # skill-up keeps the case's own limit; this one only ends a run that hangs.
        tries = 2 * (request.settings.max_retries + 1)
        limit = case.timeout_seconds and case.timeout_seconds * tries + _START_UP_SECONDS
        try:
            done = run_process(argv, cwd=root, env=env, timeout=limit)
        except OSError as error:
            return _failure(request, f"cannot start {PROGRAM}: {error.strerror}")
        try:
            return masked(_read_trial(request, output / "iteration-1", root))
        except UpperError as error:
            said = clip(redact(done.stderr or done.stdout).strip(), 1500) or error.message
            return _failure(request, f"{PROGRAM} gave no result (exit code {done.exit_code}): {said}")


def _failure(request: TrialRequest, message: str) -> Trial:
    return masked(request.blank_trial("ERROR", message).model_copy(update={"fault": "crash"}))


def _copy_skill(suite: WholeSuite, scratch: Path) -> Path:
    """This version of the skill, among links to its neighbours, so that `../shared` resolves."""
    root, files = scratch / "skills" / suite.home.name, suite.files
    if suite.baseline and (text := files.text(suite.file)):
        files = files.with_text(suite.file, _without_baseline(text))
    files.write(root)
    for neighbour in suite.home.parent.glob("*"):
        if neighbour.name != root.name:
            (root.parent / neighbour.name).symlink_to(neighbour)
    return root


def _without_baseline(text: str) -> str:
    """upper asks for baselines one by one, and only where it needs them."""
    from ruamel.yaml import YAML

    yaml, out = YAML(), io.StringIO()
    yaml.preserve_quotes = True
    settings = yaml.load(text)
    settings.pop("benchmark", None)
    yaml.dump(settings, out)
    return out.getvalue()


def _flags(options: TrialOptions, request: TrialRequest) -> list[str]:
    values = [
        ("include-case-name", re.sub(r"[*?\[\]\\]", r"\\\g<0>", request.case.id)),
        ("engine", request.engine.name if options.engines else None),
        ("provider", options.provider),
        ("model", request.model_flag or options.model),
        ("runtime", options.runtime),
        ("workspace", request.workspace),
        *(("engine-kwarg", f"{key}={value}") for key, value in options.engine_kwargs.items()),
        *(("runtime-kwarg", f"{key}={value}") for key, value in options.runtime_kwargs.items()),
    ]
    switches = {"--baseline": request.configuration == "without_skill", "--no-delete": request.keep_workspace}
    words = [word for flag, value in values if value for word in (f"--{flag}", str(value))]
    return words + [switch for switch, wanted in switches.items() if wanted]


def _read_trial(request: TrialRequest, iteration: Path, root: Path) -> Trial:
    wanted = (request.case.id, request.configuration)
    trial = next((it for it in read_run(iteration / RESULT).trials if (it.case_id, it.configuration) == wanted), None)
    if trial is None:
        raise UpperError(f"its {RESULT} has no row for this case")
    # A script judge is listed by its absolute path, which differs in every trial.
    for assertion in trial.assertions:
        assertion.text = assertion.text.replace(f"{root}/", "")
    trial.checks = checks_of(trial.assertions)
    trial.engine = request.label
    trial.fingerprint = request.fingerprint
    trial.grading_revision = GRADING_REVISION
    trial.files = collect_artifacts(iteration / request.case.id / request.configuration / "outputs", ["*/**"])
    if trial.status == "ERROR" and _RATE_LIMITED.search(trial.error):
        trial.fault = "rate_limit"
    return trial
