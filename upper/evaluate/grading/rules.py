"""The `rule_based` judge."""

import json

from upper.evaluate.grading.checks import Observed, failure_checks, rule_checks
from upper.evaluate.grading.verdict import Verdict, assertion_of, skipped
from upper.suite.model import ExitCodeRule, FilesRule, PatternRule, Rule, RuleJudge, ToolRule


def judge_by_rules(judge: RuleJudge, seen: Observed) -> Verdict:
    failures = [(f"failure: {_title(rule)}", failure_checks(rule, seen)) for rule in judge.failure]
    successes = [(_title(rule), rule_checks(rule, seen)) for rule in judge.success]
    first, then = ([assertion_of(text, checks) for text, checks in rules] for rules in (failures, successes))
    if not all(assertion.passed for assertion in first):
        then = skipped(then, "Skipped, since a failure rule holds.")
    checks = [item for _, group in failures + successes for item in group]
    return Verdict("PASS" if all(item.passed for item in checks) else "FAIL", checks, first + then)


def _title(rule: Rule) -> str:
    if isinstance(rule, PatternRule):
        return rule_checks(rule, Observed())[0].text
    if isinstance(rule, ExitCodeRule):
        return f"exit_code: {rule.code}"
    if isinstance(rule, FilesRule):
        return f"{rule.kind}: [{' '.join(rule.paths)}]"
    kind = rule.kind if rule.turn is None else f"{rule.kind}[turn={rule.turn}]"
    if isinstance(rule, ToolRule):
        arguments = f" {json.dumps(rule.args, ensure_ascii=False, default=str)}" if rule.args else ""
        return f"{kind}: {rule.name}{arguments}"
    lists = {"all": rule.all, "any": rule.any, "not": rule.none}
    return kind + "{" + ", ".join(f"{key}:[{' '.join(words)}]" for key, words in lists.items() if words) + "}"
