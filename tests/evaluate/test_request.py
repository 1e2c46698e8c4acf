import pickle
import shutil

import pytest

from tests.support.skills import says, write_skill
from upper.evaluate.dependencies import dependents, with_dependency
from upper.evaluate.engine_choice import choose_engines
from upper.evaluate.options import TrialOptions
from upper.evaluate.request import plan_trials
from upper.evaluate.subject import load_subject
from upper.suite.model import EngineConfig
from upper.system.errors import UpperError

SUITE = EngineConfig(name="claude_code", provider="anthropic", model="sonnet")


def fingerprint(root, **options):
    return plan_trials(load_subject(root), TrialOptions(**options))[0].fingerprint


@pytest.mark.parametrize(
    ("change", "options", "same"),
    [
        ({"cases": {"a": says("x", title="New", description="New"), "b": says("y")}}, {}, True),
        ({}, {"api_key": "sk-0123456789", "parallelism": 9, "fixer": "openai/m"}, True),
        ({"body": "Other."}, {}, False),
        ({"cases": {"a": says("y")}}, {}, False),
        ({"cases": {"a": says("x", context={"files": {"f": "1"}})}}, {}, False),
        ({"suite": {"environment": {"type": "none", "env": {"A": "1"}}}}, {}, False),
        ({}, {"model": "other"}, False),
    ],
)
def test_a_fingerprint_covers_what_the_trial_depends_on(tmp_path, change, options, same):
    before = fingerprint(write_skill(tmp_path / "s", cases={"a": says("x")}))
    after = fingerprint(write_skill(tmp_path / "s", **{"cases": {"a": says("x")}, **change}), **options)
    assert (before == after) is same


def test_a_copy_elsewhere_and_a_pickled_request_have_the_same_fingerprint(tmp_path):
    root = write_skill(tmp_path / "s")
    [request] = plan_trials(load_subject(shutil.copytree(root, tmp_path / "draft"), home=root), TrialOptions())
    assert pickle.loads(pickle.dumps(request)).fingerprint == fingerprint(root)


@pytest.mark.parametrize(
    ("options", "variables", "chosen"),
    [
        ({}, {}, ("claude_code", "anthropic", "sonnet")),
        ({}, {"ANTHROPIC_MODEL": "haiku"}, ("claude_code", "anthropic", "haiku")),
        ({"model": "opus"}, {"ANTHROPIC_MODEL": "haiku"}, ("claude_code", "anthropic", "opus")),
        ({"model": "openai/gpt"}, {}, ("claude_code", "openai", "gpt")),
        ({"model": "acme/big"}, {}, ("claude_code", "anthropic", "acme/big")),
        ({"model": "acme/big"}, {"ACME_API_KEY": "k"}, ("claude_code", "acme", "big")),
        ({"model": "openai/gpt", "provider": "acme"}, {}, ("claude_code", "acme", "openai/gpt")),
        ({"model": "openai/gpt", "engines": ["opencode"]}, {}, ("opencode", "anthropic", "openai/gpt")),
        ({"engines": ["codex"]}, {}, ("codex", None, None)),
        ({"engines": ["claude-code", "claude_code"]}, {}, ("claude_code", "anthropic", "sonnet")),
        ({"engines": ["prompt"], "fixer": "ollama/q"}, {}, ("prompt", "ollama", "q")),
        ({"engines": ["prompt"], "fixer": "ollama/q"}, {"ANTHROPIC_API_KEY": "k"}, ("prompt", "anthropic", "sonnet")),
        ({"engines": ["builtin"], "model": "claude-cli"}, {}, ("builtin", None, "claude-cli")),
    ],
)
def test_which_model_is_tested(monkeypatch, options, variables, chosen):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    [engine] = choose_engines(SUITE, TrialOptions(**options))
    assert (engine.name, engine.provider, engine.model) == chosen


@pytest.mark.parametrize(
    ("suite", "options", "message"),
    [
        ({"environment": {"type": "docker", "image": "x"}}, {}, "--runtime none --sandbox.*--runner skill-up"),
        ({}, {"runtime": "opensandbox"}, "no opensandbox runtime"),
        ({}, {"runtime": "podman"}, "--runtime takes"),
        ({}, {"runner": "other"}, "--runner takes"),
        ({}, {"runner": "skill-up"}, "needs `skill-up` on PATH"),
        ({}, {"engines": ["builtin"]}, "no model found"),
        ({}, {"engines": ["codex"]}, "needs `codex`"),
        ({}, {"scheduler": "tcp://127.0.0.1:1", "api_key": "k"}, "never sent"),
    ],
)
def test_what_cannot_run_is_refused_before_any_trial(tmp_path, suite, options, message):
    with pytest.raises(UpperError, match=message):
        fingerprint(write_skill(tmp_path / "s", suite=suite), **options)


def test_dependents_can_run_against_a_patched_dependency(tmp_path):
    base = write_skill(tmp_path / "base")
    middle = write_skill(tmp_path / "middle", files={"manifest.json": '{"dependencies": ["base"]}'})
    top = write_skill(tmp_path / "top", files={"manifest.json": '{"dependencies": ["middle"]}'})
    write_skill(tmp_path / "apart")
    assert dependents(base) == [middle, top]
    patched = load_subject(write_skill(tmp_path / "draft" / "base", body="Patched."), home=base)
    [request] = plan_trials(with_dependency(load_subject(top), patched), TrialOptions())
    assert "Patched." in request.needed["base"].text("SKILL.md")
    assert request.fingerprint != fingerprint(top)
