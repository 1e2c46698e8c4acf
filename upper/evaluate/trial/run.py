"""Run one case once."""

import errno
import time
from collections.abc import Callable
from dataclasses import replace

from upper.engines.registry import open_engine
from upper.engines.skill_loads import failed_loads
from upper.evaluate.artifacts import MAX_ARTIFACT_BYTES, collect_artifacts, workspace_state, written_since
from upper.evaluate.budget import Budget, Meter
from upper.evaluate.faults import Deadline, TrialFault, fault_of
from upper.evaluate.grading.checks import Observed
from upper.evaluate.grading.grade import Grading, declared_checks
from upper.evaluate.grading.material import Changes, needs_changes
from upper.evaluate.masking import masked
from upper.evaluate.produced import OutputWatch, Produced
from upper.evaluate.request import TrialRequest
from upper.evaluate.trial.conversation import Conversation, LoadFailed
from upper.evaluate.trial.denials import denial_in
from upper.evaluate.trial.simulator import SimulatedUser
from upper.evaluate.trial.surroundings import install_surroundings
from upper.evaluate.trial.workspace import Workspace, workspace_for
from upper.results.trial import WORKSPACE_FILES, Trial
from upper.skill.snapshot import Snapshot
from upper.suite.model import AgentJudge, Case
from upper.system.errors import UpperError
from upper.system.events import warn
from upper.system.secrets import masking_scope, remember_secret

Runner = Callable[[TrialRequest], Trial]

_CANNOT_TELL = "this engine cannot tell whether a skill was loaded"
_CANNOT_RESUME = "this engine cannot resume a conversation, and every check of the case is about a single turn"
_ENDED_EARLY = "the conversation ended early, and every check of the case is about a turn that was not completed"


def skip_reason(request: TrialRequest) -> str | None:
    """Why the case is not run at all."""
    if request.case.needs_service and not request.allow_services:
        return f"it would reach {request.case.needs_service}; pass --allow-services to run it"
    if request.case.agent.needs_claude_code and request.engine.name != "claude_code":
        return "only the engine claude_code can apply its history_file, append_system_prompt or disallowed_tools"
    return None


def only_triggers(case: Case) -> bool:
    return case.should_trigger is not None and not case.has_checks and not case.turns


def run_trial(request: TrialRequest) -> Trial:
    """One attempt. Whatever goes wrong with it is an ERROR, except a full disk."""
    if reason := skip_reason(request):
        return request.blank_trial("SKIP", reason).model_copy(update={"attempts": 0})
    remember_secret(request.api_key)
    with masking_scope():
        return masked(_unmasked_trial(request))


def _unmasked_trial(request: TrialRequest) -> Trial:
    trial, meter = request.blank_trial("ERROR"), Meter()
    with workspace_for(request) as workspace:
        try:
            _carry_out(workspace, trial, meter)
        except LoadFailed as error:
            _record_failed_load(trial, error, request.case)
        except (TrialFault, UpperError, OSError) as error:
            if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise
            _record_fault(trial, error, request.case)
    trial.judge_usage = meter.usage
    return trial


def _carry_out(workspace: Workspace, trial: Trial, meter: Budget) -> None:
    case = workspace.request.case
    workspace.add_requirements()
    deadline = Deadline(case.timeout_seconds)
    workspace.prepare(deadline)
    install_surroundings(workspace)
    compared = any(isinstance(judge, AgentJudge) and needs_changes(judge) for judge in case.judges)
    if compared:
        workspace.commit_baseline(deadline)
    before = workspace_state(workspace.path) if compared else Snapshot()
    watch = OutputWatch(workspace.path)
    try:
        talk = _converse(workspace, trial, deadline, meter)
    finally:
        produced = _keep_files(trial, workspace, watch)
    if talk.broke_off:
        evaluated = {item.id: item for item in talk.checks}
        trial.checks = [evaluated.get(item.id, item) for item in declared_checks(case)]
        trial.status, trial.error = "FAIL", talk.why_broken_off
    elif only_triggers(case) and trial.skill_loaded is None:
        trial.status, trial.error = "SKIP", _CANNOT_TELL
    elif talk.checks_nothing:
        trial.status, trial.error = "SKIP", _CANNOT_RESUME if talk.at_once else _ENDED_EARLY
    else:
        answer, completed = talk.answer, [turn for turn in talk.turns if turn.status == "completed"]
        replies = {turn.turn_number: turn.response for turn in completed}
        seen = Observed(
            answer.final_message, answer.exit_code, workspace.path, answer.transcript, replies, produced.created
        )
        changes = _changes(workspace, before, answer.workspace_diff, produced) if compared else Changes(before, before)
        trial.checks = list(talk.checks)
        Grading(workspace, seen, changes, meter).grade(trial)


def _changes(workspace: Workspace, before: Snapshot, reported: str | None, produced: Produced) -> Changes:
    """Installed skills are on both sides, so they show only where the agent changed them."""

    def the_agents(name: str) -> bool:
        return workspace.path / name not in workspace.borrowed.files

    return Changes(before.select(the_agents), workspace_state(workspace.path).select(the_agents), reported, produced)


def _keep_files(trial: Trial, workspace: Workspace, watch: OutputWatch) -> Produced:
    """Keep the files that the case asks for, then what the agent produced, for as long as there is room."""
    case = workspace.request.case
    kept = collect_artifacts(workspace.path, case.collect_artifacts)
    room = MAX_ARTIFACT_BYTES - sum(map(len, kept.values()))
    produced = watch.produced(workspace.borrowed.files, "\n".join([*case.inputs, trial.response]))
    for name, data in produced.files.items():
        if name not in kept and len(data) <= room:
            kept[name] = data
            room -= len(data)
    trial.files |= {f"{WORKSPACE_FILES}{name}": data for name, data in kept.items()}
    return produced


def _converse(workspace: Workspace, trial: Trial, deadline: Deadline, meter: Budget) -> Conversation:
    request, case = workspace.request, workspace.request.case
    job = workspace.job(request.engine, request.api_key, workspace.installations)
    engine = open_engine(replace(job, setup=case.agent, mcp_servers=case.mcp_servers, trigger_only=only_triggers(case)))
    talk, clock, started = Conversation(case), Deadline(None), time.time()
    try:
        talk.hold(engine, SimulatedUser(request.settings.simulator, case.scenario, deadline, meter), deadline)
    except TrialFault as error:
        if error.fault in ("timeout", "turn_limit") and not only_triggers(case):
            _stop_if_denied(talk)
        # By then the agent has made its choice of skill, which is all that a trigger case asks.
        graded_anyway = only_triggers(case) or case.agent.max_steps is not None
        if not (graded_anyway and error.fault in ("timeout", "turn_limit") and talk.began_work):
            raise
    finally:
        trial.duration_ms = clock.elapsed_ms
        _record_conversation(trial, talk, workspace)
        # The wrong choice was made, even though the load then failed.
        if case.should_trigger is False and request.skill_name in failed_loads(trial.transcript, job):
            trial.skill_loaded = True
        # A custom engine that is cut off has reported nothing, so only its files can show that it was at work.
        if talk.answer.fault == "timeout" and (custom := request.engine.custom) and custom.local:
            trial.began_work |= written_since(workspace.path, started, workspace.borrowed.files)
    if not only_triggers(case):
        _stop_if_denied(talk)
    return talk


def _stop_if_denied(talk: Conversation) -> None:
    denial = denial_in(talk)
    if denial:
        raise TrialFault("denied", f"this trial has no score, since {denial}")


def _record_conversation(trial: Trial, talk: Conversation, workspace: Workspace) -> None:
    answer, request = talk.answer, workspace.request
    trial.response, trial.transcript, trial.stderr = answer.final_message, answer.transcript, answer.stderr
    trial.usage, trial.turns, trial.began_work = answer.usage, talk.sent, talk.began_work
    if answer.loaded_skills is not None:
        trial.skill_loaded = request.skill_name in answer.loaded_skills
        trial.other_skills_loaded = [name for name in answer.loaded_skills if name != request.skill_name]
    trial.load_error = answer.load_errors.get(request.skill_name, "")
    if trial.load_error:
        warn(f"{request.label} could not load {request.skill_name}: {trial.load_error}")
    trial.files = {f"agent/run/{name}": data for name, data in answer.files.items()}
    optional = {
        "observed_model": answer.model,
        "observed_version": answer.version,
        "turn_results": [turn.model_dump(exclude_none=True) for turn in talk.turns],
    }
    trial.details |= {key: value for key, value in optional.items() if value}


def _record_failed_load(trial: Trial, error: LoadFailed, case: Case) -> None:
    """The skill is at fault, so this is a score. The user got no answer, so no check is met."""
    trial.status, trial.error = "FAIL", f"the skill failed to load: {error}"
    trial.checks = declared_checks(case)
    for item in trial.checks:
        item.passed, item.evidence = False, f"There was no reply, since {trial.error}"


def _record_fault(trial: Trial, error: Exception, case: Case) -> None:
    trial.status, trial.fault, trial.error = "ERROR", fault_of(error, "setup"), str(error)
    trial.checks, trial.assertions = declared_checks(case), []
    if trial.measured:
        for item in trial.checks:
            item.passed, item.evidence = False, f"The agent did not finish: {error}"
