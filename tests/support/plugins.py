"""A plugin with a suite of `claude plugin eval`."""

import json
import re
from pathlib import Path

from tests.support.files import write_files
from tests.support.model_server import call, status


def skill_text(name, body):
    return f"---\nname: {name}\ndescription: Use for questions about {name}.\n---\n{body}\n"


def grader(settings, body=""):
    return f"---\n{settings}\n---\n{body}\n"


def write_plugin(root, files, body="Give prices in EUR."):
    """Return the folder of its skill `price`."""
    own = {".claude-plugin/plugin.json": '{"name": "shop"}', "skills/price/SKILL.md": skill_text("price", body)}
    return write_files(root, {**own, **files}) / "skills/price"


MOCKS = {
    ".mcp.json": '{"mcpServers": {"db": {"command": "false"}}}',
    "evals/mocks/db/get.md": grader("expect:\n  id: /^[0-9]+$/", "row {{input.id}}: {{file:row.txt}}"),
    "evals/mocks/db/row.txt": "a pen",
}
MOCKED_TOOL = "mcp__plugin_shop_db__get"

# For an agent that loads `price`, asks the mock for row 7, writes "total: 3" to out/a.txt and says "EUR 3, EUR 4".
# A name says whether the grader passes. A scripted judge looks for the text in LOOK(...).
EVERY_GRADER = {
    "yes-lookahead": grader("type: regex\nflags: i", r"eur (?=\d)"),
    "no-case": grader("type: regex", "eur"),
    "yes-count": grader("type: regex\nmatch: count:2", "EUR"),
    "no-count": grader("type: regex\nmatch: count:1", "EUR"),
    "yes-absent": grader("type: regex\nmatch: not_contains", "USD"),
    "yes-file": grader("type: regex\ntarget: {source: file, path: out/a.txt}", r"^total: \d$"),
    "no-missing-file": grader("type: regex\nmatch: not_contains\ntarget: {source: file, path: none.txt}", "x"),
    "yes-scaffold": grader("type: regex\ntarget: {source: file, path: seed.txt}", "shared seed"),
    "yes-names": grader("type: regex\ntarget: files", r"^out/a\.txt$"),
    "yes-trace": grader("type: regex\ntarget: trace", '"name":"Write","input":{"file_path"'),
    "no-prompt-in-trace": grader("type: regex\ntarget: trace", "How much"),
    "yes-mock": grader("type: regex\ntarget: mock_calls", '"input":{"id":"7"},"output":"row 7: a pen'),
    "yes-skill": grader("type: tool_used\ntool: Skill\ninput_match: 'shop:price'\narm: both"),
    "yes-used": grader(f"type: tool_used\ntool: {MOCKED_TOOL}\nmax: 1"),
    "no-twice": grader("type: tool_used\ntool: Write\nmin: 2"),
    "no-forbidden": grader("type: tool_used\ntool: Write\ninput_match: total\nmin: 0\nmax: 0"),
    "yes-order": grader("type: tool_order\nbefore: Skill\nafter: {tool: Write, input_match: a.txt}"),
    "no-order": grader("type: tool_order\nbefore: Write\nafter: Skill"),
    "no-order-uncalled": grader("type: tool_order\nbefore: Write\nafter: Grep"),
    "yes-created": grader("type: file_exists\npath: '**/*.txt'"),
    "no-older-file": grader("type: file_exists\npath: seed.txt"),
    "yes-not-created": grader("type: file_exists\npath: '*.csv'\nexists: false"),
    "yes-judged-reply": grader("type: llm", "It has LOOK(EUR_4)."),
    "no-judged-reply": grader("type: llm", "It has LOOK(total:_3)."),
    "yes-judged-file": grader("type: llm\nfocus: {source: file, path: out/a.txt}", "It has LOOK(total:_3)."),
    "no-judged-file": grader("type: llm\nfocus: {source: file, path: out/a.txt}", "It has LOOK(EUR_4)."),
    "yes-judged-names": grader("type: llm\nfocus: files", "It has LOOK(out/a.txt)."),
    "yes-judged-trace": grader("type: llm\nfocus: trace", "It has LOOK(row_7)."),
    "yes-judged-mock": grader("type: llm\nfocus: mock_calls", "It has LOOK(row_7)."),
    "yes-baseline": grader("type: baseline\nbaseline_file: old.jsonl", "It has LOOK(older_answer)."),
}
EVERY_GRADER_FILES = {
    **MOCKS,
    **{f"evals/group/all/graders/{name}.md": text for name, text in EVERY_GRADER.items()},
    "evals/group/all/prompt.md": "How much is a pen?",
    "evals/group/all/case.yaml": 'schema_version: "1.1"\nname: all\ncontext: {scaffold_script: fill.sh}\n',
    "evals/group/all/fill.sh": 'cp "$(dirname "$0")/../seed.txt" .\n',
    "evals/group/seed.txt": "shared seed",
    "evals/group/all/old.jsonl": '{"type": "result", "result": "older answer"}\n',
}
EXPECTED_GRADES = {name: name.startswith("yes-") for name in EVERY_GRADER}


def judged(seen):
    """Return whether a judge's request holds the text that its criterion names."""
    wanted = re.search(r"LOOK\((\S+)\)", seen.text)[1]
    return wanted.replace("_", " ") in seen.text.replace(f"LOOK({wanted})", "")


def grades_of(result):
    """Return each judge's verdict from upper's result.json."""
    rows = json.loads(Path(result).read_text())["case_results"][0]["judge_results"]
    return {row["id"]: row["status"] == "PASS" for row in rows}


def agent_or_judge(seen):
    """The scripted model behind EVERY_GRADER, for upper and for `claude plugin eval`."""
    if "LOOK(" in seen.text and "criterion-1" in seen.text:
        return {"results": [{"criterion_id": "criterion-1", "passed": judged(seen), "evidence": "Looked."}]}
    if "LOOK(" in seen.text:
        return "PASS" if judged(seen) else "FAIL"
    steps = [
        call("Skill", skill="shop:price" if "shop:price" in seen.text else "price"),
        call(MOCKED_TOOL, id="7"),
        call("Write", file_path="out/a.txt", content="total: 3"),
        "EUR 3, EUR 4",
    ]
    return steps[sum(len(message["tool_calls"]) for message in seen.messages)]


def follows_the_skill(seen):
    """An agent that loads `price`, and answers in the currency that it names."""
    if "Skill" not in seen.tools and "Write" not in seen.tools:
        return status(400)
    rule = re.search(r"Give prices in (\w+)", seen.text)
    if rule:
        return f"It costs 3 {rule[1]}."
    return call("Skill", skill="price") if "Skill" in seen.tools else "It costs 3 EUR."
