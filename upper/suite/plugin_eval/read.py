"""A plugin's suite, as the suite of one of its skills."""

import os
import re
from dataclasses import dataclass

from upper.skill.model import SKILL_FILE
from upper.skill.plugin import Plugin, case_folders, plugin_of
from upper.skill.read import parse_skill
from upper.skill.search import skills_below
from upper.suite.case_list import CaseList
from upper.suite.javascript_matching import UnfinishedMatch
from upper.suite.loading import Loading
from upper.suite.model import CallCountRule, Case, EngineConfig, Settings, SkillSource, Suite
from upper.suite.plugin_eval.case import CaseReader, WrittenCase
from upper.suite.plugin_eval.graders import Grader, loads_skill
from upper.suite.read_case import can_name_folder

_OTHER_PARTS = ("hooks", "agents", "commands")


def read_plugin_suite(loading: Loading, suite: str, skill_name: str, cases: CaseList) -> Suite:
    """`suite` is the folder of the cases, from the skill root."""
    plugin = plugin_of(loading.home)
    if not loading.shown(suite).startswith(f"{plugin.root}/") or not suite.startswith("../"):
        plugin = Plugin.at(loading.home)
    loading.paths.add(suite)
    others = _other_skills(loading, plugin)
    skills = _Skills(plugin, skill_name, list(others))
    left_out = []
    top = loading.locate(suite)
    for found in case_folders(top):
        folder = os.path.normpath(os.path.join(suite, found.relative_to(top)))
        with loading.watching() as errors:
            written = CaseReader(loading, plugin, suite, folder).read()
            _check_case(loading, written)
        if errors:
            cases.add(written.case, errors)
            continue
        try:
            if skills.belongs_to_another(written.graders):
                left_out.append(written.case.id)
            else:
                cases.add(skills.case_of(written), errors)
        except UnfinishedMatch as error:
            with loading.watching() as errors:
                loading.report("error", f"`input_match`: {error}", written.case.file)
            cases.add(written.case, errors)
    if left_out:
        message = f"these cases test other skills of the plugin, and run with those: {', '.join(left_out)}"
        loading.report("warning", message, suite)
    _warn_of_other_parts(loading, plugin, suite)
    settings = Settings(engine=EngineConfig(name="claude_code"), skills=[SkillSource(), *others.values()])
    return Suite(format="plugin-eval", file=suite, cases=[], settings=settings)


@dataclass(frozen=True)
class _Skills:
    """The plugin's skills by name, one of which is under test."""

    plugin: Plugin
    tested: str
    others: list[str]

    def named_by(self, rule: CallCountRule) -> list[str]:
        """Return the skills whose loading the rule counts."""
        return [name for name in (self.tested, *self.others) if loads_skill(rule.call, name)]

    def belongs_to_another(self, graders: list[Grader]) -> bool:
        """Whether the case needs another skill to load, and says nothing of this one."""
        needed, mentioned = [], []
        for grader in graders:
            rule = grader.skill_calls
            if rule:
                mentioned += self.named_by(rule)
                needed += self.named_by(rule) if rule.least else []
        return bool(needed) and self.tested not in mentioned

    def case_of(self, written: WrittenCase) -> Case:
        judges = list(written.case.judges)
        skill_only = []
        trigger = None
        for grader in written.graders:
            if trigger is None and self._trigger_of(grader) is not None:
                trigger = self._trigger_of(grader)
                continue
            judges.append(grader.judge)
            if grader.needs_the_skill:
                skill_only.append(grader.judge.id)
        # A trial installs the plugin's skills one by one, so `/plugin:skill` is `/skill` there.
        prompt = re.sub(rf"^/{re.escape(self.plugin.name)}:", "/", written.case.prompt or "")
        changes = {"prompt": prompt, "judges": judges, "should_trigger": trigger, "skill_only_judges": skill_only}
        return written.case.model_copy(update=changes)

    def _trigger_of(self, grader: Grader) -> bool | None:
        """As a trigger check it holds on any engine, and a repair knows to look at the description."""
        rule = grader.skill_calls
        if rule is None or not grader.needs_the_skill or self.named_by(rule) != [self.tested]:
            return None
        return {(1, None): True, (0, 0): False}.get((rule.least, rule.most))


def _other_skills(loading: Loading, plugin: Plugin) -> dict[str, SkillSource]:
    found: dict[str, SkillSource] = {}
    if plugin.root == loading.home:
        return found
    for folder in skills_below(plugin.root / "skills"):
        if folder.resolve() == loading.home:
            continue
        path = loading.normal(str(folder))
        files = loading.folder(path).select(lambda name: not name.startswith(("evals/", "evals.json")))
        found[parse_skill(files.text(SKILL_FILE) or "", folder.name).name] = SkillSource(path=path, files=files)
    return found


def _check_case(loading: Loading, written: WrittenCase) -> None:
    case = written.case
    if not can_name_folder(case.id):
        loading.report("error", "a case's name also names a folder, so it can hold no /, \\ or ..", case.file, 1)
    for path in written.plugins:
        if not loading.home.is_relative_to(loading.shown(path)):
            message = f"`plugins`: upper installs only the plugin that holds the skill, not {loading.shown(path)}"
            loading.report("error", message, case.file, 1)


def _warn_of_other_parts(loading: Loading, plugin: Plugin, suite: str) -> None:
    if plugin.root == loading.home and not plugin.manifest:
        return
    parts = [part for part in _OTHER_PARTS if part in plugin.manifest or (plugin.root / part).is_dir()]
    if parts:
        message = f"trials get the plugin's skills, but not its {' or '.join(parts)}; a case that needs those fails"
        loading.report("warning", message, suite)
