import codecs
import json
import shutil

import pytest

from tests.support.files import commit_all, write_files
from upper.skill.lint import RULES, lint_skill, many

DESCRIPTION = "Totals invoices. Use when asked for a total."
TOKEN = "ghp_" + "a1B2c3D4e5" * 4


def page(body="Add them up.\n", name="totals", description=DESCRIPTION, more=""):
    return {"SKILL.md": f"---\nname: {name}\ndescription: {description}\n{more}---\n{body}"}


def python(*lines, requirements="requests==2.32.3\n"):
    return {"scripts/run.py": "\n".join(lines) + "\n", "requirements.txt": requirements}


def shell(*lines):
    return {"scripts/run.sh": "\n".join(["#!/bin/bash", *lines, ""])}


def manifest(**values):
    return {"manifest.json": json.dumps({"name": "totals", **values}, indent=2)}


def found(tmp_path, files):
    root = write_files(tmp_path / "totals", page() | files)
    return [(each.rule, each.file, each.line) for each in lint_skill(root)]


FAULTS = [
    ("byte_order_mark", "SKILL.md", 1, {"SKILL.md": page()["SKILL.md"].encode("utf-8-sig")}),
    ("file_not_utf8", "SKILL.md", 1, {"SKILL.md": page()["SKILL.md"].encode("utf-16")}),
    ("setting_type", "SKILL.md", 4, page(more="argument-hint: [city]\n")),
    ("setting_type", "SKILL.md", 4, page(more="metadata: none\n")),
    ("setting_type", "SKILL.md", 4, page(more="paths: src/**\n")),
    ("setting_type", "SKILL.md", 4, page(more="disable-model-invocation: yes\n")),
    ("setting_misspelt", "SKILL.md", 4, page(more="disable_model_invocation: true\n")),
    ("frontmatter_invalid", "SKILL.md", 5, page(more="license: MIT\nlicense: BSD\n")),
    ("frontmatter_dashes", "SKILL.md", 3, page(description="Totals --- use when asked.")),
    ("description_tag", "SKILL.md", 3, page(description="Use when given a <file>.")),
    ("body_substituted", "SKILL.md", 5, page("Pay $1 a mile.\n")),
    ("body_substituted", "SKILL.md", 7, page("Open $0.\n`awk '{print $1}'`\n", more="argument-hint: file\n")),
    ("home_path", "SKILL.md", 5, page("Run /Users/mkato/skills/total.py.\n")),
    ("home_path", "scripts/run.py", 1, python(r"open(r'C:\Users\mkato\rates.csv')")),
    ("syntax_error", "scripts/run.py", 1, python("print(f'{total')")),
    ("link_missing", "SKILL.md", 9, page("```md\n    ```\n[a](a.md)\n```\n[b](b.md)\n")),
    ("file_unreadable", "SKILL.md", 2, {"SKILL.md": b"---\nname: caf\xe9\n---\n"}),
    ("frontmatter_missing", "SKILL.md", 1, {"SKILL.md": "# Totals\n"}),
    ("frontmatter_invalid", "SKILL.md", 3, page(description="Use when: totals are wanted")),
    *(("name_invalid", "SKILL.md", 2, page(name=name)) for name in ("Totals", "a--b", "-a", "a" * 65, "")),
    ("name_mismatch", "SKILL.md", 2, page(name="sums")),
    ("description_invalid", "SKILL.md", 3, page(description="")),
    ("description_invalid", "SKILL.md", 3, page(description="当" * 1025)),
    ("compatibility_invalid", "SKILL.md", 4, page(more=f"compatibility: {'x' * 501}\n")),
    ("description_cut_short", "SKILL.md", 3, page(description="Use when asked about invoice #12 or others")),
    ("description_comment", "SKILL.md", 3, page(description=f"{DESCRIPTION} # reword")),
    ("description_no_trigger", "SKILL.md", 3, page(description="A helper for invoices.")),
    ("body_too_long", "SKILL.md", 5, page("Step.\n" * 501)),
    ("link_missing", "SKILL.md", 6, page("Read\n[the rates](references/rates.md#vat).\n")),
    ("link_missing", "SKILL.md", 7, page("See [rates].\n\n[rates]: rates.md\n")),
    ("link_missing", "references/a.md", 2, page("Read `references/a.md`.") | {"references/a.md": "A\n![b](b.png)"}),
    ("link_missing", "SKILL.md", 7, page("1. Read\n\n    [the rates](rates.md)\n")),
    ("link_missing", "SKILL.md", 6, page("- Read\n    - [the rates](rates.md)\n")),
    ("link_missing", "SKILL.md", 5, page("[a](a\\_b.md)\n")),
    ("file_missing", "SKILL.md", 6, page("```\npython {baseDir}/scripts/total.py\n```\n")),
    ("syntax_error", "scripts/run.py", 2, python("import sys", "def total(:")),
    ("syntax_error", "scripts/run.sh", 2, shell("fi")),
    ("syntax_error", "run.sh", 2, {"run.sh": b"echo\r\nfi\n"}),
    ("script_line_ends", "run.sh", 1, {"run.sh": b"#!/bin/bash\r\nif true; then\r\n echo a\r\nfi\r\n"}),
    ("syntax_error", "manifest.json", 1, {"manifest.json": "{,}"}),
    ("secret", "SKILL.md", 5, page(f"Use the token {TOKEN}.\n")),
    ("secret", "tests/test_a.py", 1, {"tests/test_a.py": f"KEY = '{TOKEN}'\n"}),
    ("import_undeclared", "scripts/run.py", 2, python("import os", "from bs4 import BeautifulSoup")),
    ("import_undeclared", "scripts/run.py", 2, python("try:", " import yaml", "except ImportError:", " raise")),
    ("import_undeclared", "run.js", 2, {"run.js": "const fs = require('fs');\nconst _ = require('lodash/fp');\n"}),
    ("network_no_timeout", "scripts/run.py", 2, python("import requests as r", "r.get(URL)")),
    ("network_no_timeout", "scripts/run.py", 2, python("import requests", "requests.post(URL, timeout=None)")),
    (
        "network_no_timeout",
        "scripts/run.py",
        3,
        python("import requests", "with requests.Session() as s:", " s.get(U)"),
    ),
    ("network_no_timeout", "scripts/run.py", 2, python("from urllib.request import urlopen", "urlopen(URL)")),
    ("network_no_timeout", "scripts/run.sh", 2, shell("page=$(curl -s \\", '  "$URL")')),
    ("network_no_timeout", "run.mjs", 1, {"run.mjs": "await fetch(address);\n"}),
    ("shell_from_input", "scripts/run.py", 2, python("import os, sys", "os.system('ls ' + sys.argv[1])")),
    (
        "shell_from_input",
        "scripts/run.py",
        3,
        python("import subprocess as s", "c = f'ls {input()}'", "s.run(c, shell=True)"),
    ),
    (
        "shell_from_input",
        "scripts/run.py",
        2,
        python("import subprocess, sys", "subprocess.run(['sh', '-c', sys.argv[1]])"),
    ),
    ("shell_from_input", "scripts/run.sh", 2, shell('eval "ls $1"')),
    ("shell_from_input", "run.js", 1, {"run.js": "require('child_process').exec(`ls ${process.argv[2]}`);\n"}),
    ("path_from_input", "scripts/run.py", 2, python("import sys", "open(f'data/{sys.argv[1]}.csv')")),
    (
        "path_from_input",
        "scripts/run.py",
        2,
        python("import os, sys", "def f(n): os.path.join(D, n)", "f(sys.argv[1])"),
    ),
    (
        "path_from_input",
        "scripts/run.py",
        3,
        python("from pathlib import Path", "a = p.parse_args()", "Path('d') / a.name"),
    ),
    ("path_from_input", "scripts/run.sh", 2, shell('cat "data/$1"')),
    ("dependency_unpinned", "requirements.txt", 2, {"requirements.txt": "# HTTP\nrequests>=2\n"}),
    ("dependency_unpinned", "package.json", 1, {"package.json": '{"dependencies": {"left-pad": "latest"}}'}),
    ("dependency_missing", "manifest.json", 5, manifest(dependencies={"skills": ["rates"]})),
    ("dependency_missing", "SKILL.md", 4, page(more="dependencies: [tax-rates]\n")),
    ("manifest_name", "manifest.json", 2, manifest(name="sums")),
    ("manifest_version", "manifest.json", 3, page(more="version: 1.0.0\n") | manifest(version="1.1.0")),
    ("manifest_version", "manifest.json", 3, manifest(version="one")),
    ("manifest_entrypoint", "manifest.json", 3, manifest(entrypoint="../run.py")),
    ("manifest_dependencies", "manifest.json", 4, python() | manifest(dependencies=["requests==2.0.0"])),
    ("manifest_permissions", "manifest.json", 3, shell("curl -m 5 $U") | manifest(permissions={"network": False})),
    ("manifest_permissions", "manifest.json", 3, python("open('a', 'w')") | manifest(permissions=["filesystem:read"])),
]

SOUND = [
    page("Change src/model.py, then run `scripts/train.py`.\n"),
    python("import requests, urllib3"),
    python("try:", " import pynvml", "except ImportError:", " pass", "def f():", " import pynvml"),
    python("import sys", "open('slugs/' + sys.argv[1].replace('/', '-'))"),
    page("Pay \\$1 a mile, $0.50 a stop, or $29 a day. Save to /home/user/a.txt or /Users/<name>/a.txt.\n"),
    page("Fix issue $0.\n", more='argument-hint: "[issue]"\n'),
    page(description="Проверка роли. Используй после создания роли."),
    page("```js\nlogin({ password: 'password123', adminPassword: 'Test@123' })\n```\n"),
    page("From the repo root, run `scripts/train.py`.\n"),
    page("Run `scripts/training/run.py`. This skill does not ship `scripts/run.py`.\n"),
    page("`jinja2` must be there.\n") | python("import jinja2"),
    python("type Row = dict", "print(f'{row['a']}')"),
    python("import os, sys", "os.path.join(os.getcwd(), sys.argv[1])", "open(f'tiles/{sys.argv[1]:04d}')"),
    {"load.js": "import http from 'k6/http';\nhttp.get(url);\n"},
    {"check.workflow.js": "export const meta = {};\nconst all = await agent('a');\nreturn all;\n"},
    page(description="当" * 1024),
    page(description="A helper.", more="disable-model-invocation: true\n"),
    page("[a](https://example.com/a.md) [b](#top) [c](url) [d]({file}.md) [e](/docs/e.md) `[f](f.md)` x[1](y)\n"),
    page("````md\n```\n[a](a.md)\n```\n````\n<!-- [b](b.md) -->\nSee, for example, `scripts/deploy.sh`.\n"),
    page("[a](<my notes.md>) [b](my%20notes.md 'Notes') [c](docs/)\n") | {"my notes.md": "A", "docs/b.txt": "B"},
    page("Output:\n\n    [a](a.md)\n\n- Or:\n\n      [b](b.md)\n\nOr:\n\n\t[c](c.md)"),
    page("[a](a\\_b.md) [b](c\\(1\\).md)\n") | {"a_b.md": "A", "c(1).md": "C"},
    {"run.sh": b"# Greets.\r\necho hello\n", "run.py": b"if True:\r\n    pass\r\n"},
    page("Fill in [this](assets/form.md).\n") | {"assets/form.md": "[x](x.md)", "assets/main.py": "{% code %}"},
    {"evals/fixtures/bad.py": f"def f(:\n'{TOKEN}'", "node_modules/a/b.py": "def f(:", "tsconfig.json": "// c\n{}"},
    {"tests/test_login.py": "import pytest\npassword = 'hunter2hunter2'\n"},
    python("import yaml, helper, psycopg2", requirements="PyYAML==6.0\npsycopg2-binary<3\n")
    | {"scripts/helper.py": ""},
    python("try:", " import ujson", "except ImportError:", " ujson = None"),
    python("# /// script", '# dependencies = ["rich==14.0"]', "# ///", "import rich"),
    page("Run `pip install pillow` first.\n") | python("from PIL import Image"),
    python("import requests", "requests.get(U, timeout=5)", "requests.get(U, **options)", "{}.get('a')"),
    python("import os, shlex, sys", "C = 'ls'", "os.system(f'{C} {shlex.quote(sys.argv[1])}')"),
    python("import subprocess, sys", "subprocess.run(['ls', sys.argv[1]])", "print(9 / int(sys.argv[2]))"),
    python(
        "import os, sys",
        "open(sys.argv[1])",
        "os.path.join(sys.argv[1], 'a')",
        "open('d/' + os.path.basename(input()))",
    ),
    shell("# curl $URL", "command -v curl", 'echo "install curl first"', "curl -sm 5 $U", 'eval "$(ssh-agent)"'),
    python("import requests", "requests.get(U, timeout=5)")
    | manifest(
        version="1.0.0", entrypoint="./scripts/run.py", dependencies=["requests", "git"], permissions=["network"]
    ),
]


@pytest.mark.parametrize(("rule", "file", "line", "files"), FAULTS, ids=[fault[0] for fault in FAULTS])
def test_each_fault_gives_its_finding_and_no_other(tmp_path, rule, file, line, files):
    assert found(tmp_path, files) == [(rule, file, line)]


@pytest.mark.parametrize("files", SOUND)
def test_look_alikes_raise_no_alarm(tmp_path, files):
    assert found(tmp_path, files) == []


def test_every_rule_is_tested_and_documented(pytestconfig):
    manual = (pytestconfig.rootpath / "docs" / "reference" / "health.md").read_text()
    assert {"file_misnamed", *(fault[0] for fault in FAULTS)} == set(RULES)
    assert [rule for rule, (severity, _) in RULES.items() if f"| `{rule}` | {severity} |" not in manual] == []


def test_fix_quotes_an_argument_hint(upper, tmp_path):
    root = write_files(tmp_path / "totals", page(more="argument-hint: [city]\n"))
    assert upper("lint", root, "--fix", "--strict").code == 0
    assert "argument-hint: '[city]'" in (root / "SKILL.md").read_text()


def test_a_note_fails_nothing(upper, tmp_path):
    done = upper("lint", write_files(tmp_path / "totals", page("Run `scripts/total.py`.\n")), "--strict")
    assert done.code == 0
    assert "0 errors, 0 warnings, 1 note" in done.out


def test_a_copy_has_the_name_and_neighbours_of_its_home(tmp_path):
    home = write_files(tmp_path / "totals", page("[r](../rates/SKILL.md)", more="depends_on: rates\n"))
    write_files(tmp_path / "rates", page(name="rates"))
    copy = shutil.copytree(home, tmp_path / "elsewhere" / "copy")
    assert lint_skill(copy, home=home) == []
    assert {each.rule for each in lint_skill(copy)} == {"name_mismatch", "link_missing", "dependency_missing"}


def test_a_secret_is_never_shown_and_may_lie_in_an_ignored_file(tmp_path, upper):
    root = write_files(tmp_path / "totals", page() | {".gitignore": ".env\n", ".env": TOKEN, "key.txt": TOKEN})
    commit_all(root)
    result = upper("lint", root)
    assert result.code == 1
    assert "key.txt:1: error" in result.out and ".env" not in result.out and TOKEN not in result.out


def test_only_errors_fail_the_command(tmp_path, upper):
    root = write_files(tmp_path / "totals", page(description="A helper."))
    result = upper("lint", root, "--json")
    assert (result.code, [each["severity"] for each in result.json["findings"]]) == (0, ["warning"])
    assert upper("lint", root, "--strict").code == 1
    assert upper("lint", root, "--strict", "--ignore", "description_no_trigger").code == 0
    assert upper("lint", root, "--ignore", "nonsense").code == 2


def test_a_tree_is_linted_past_a_broken_skill_and_by_change(tmp_path, upper, monkeypatch):
    write_files(tmp_path / "a", {"SKILL.md": b"\xff\xff\xff"})
    write_files(tmp_path / "b", page(name="b"))
    commit_all(tmp_path)
    write_files(tmp_path / "b", page(name="B"))
    monkeypatch.chdir(tmp_path)
    everything = upper("lint", ".", "--json").json["findings"]
    assert [each["file"] for each in everything] == ["a/SKILL.md", "b/SKILL.md"]
    assert upper("lint", "--changed-since", "HEAD", "--json").json["findings"] == everything[1:]
    monkeypatch.setattr(many, "SKILLS_PER_PROCESS", 1)
    assert upper("lint", ".", "--json").json["findings"] == everything


def test_a_tree_warns_of_a_skill_file_in_lower_case(tmp_path, upper, monkeypatch):
    write_files(tmp_path / "totals", page() | {"references/skill.md": "A page of the skill."})
    write_files(tmp_path / "more" / "rates", {"skill.md": page(name="rates")["SKILL.md"]})
    if (tmp_path / "more" / "rates" / "SKILL.md").exists():
        pytest.skip("this file system ignores case")
    commit_all(tmp_path)
    monkeypatch.chdir(tmp_path)
    result = upper("lint", ".", "--json")
    findings = [(each["rule"], each["severity"], each["file"]) for each in result.json["findings"]]
    assert (result.code, findings) == (0, [("file_misnamed", "warning", "more/rates/skill.md")])
    assert upper("lint", ".", "--strict", "--ignore", "file_misnamed").code == 0
    assert upper("lint", "--changed-since", "HEAD", "--strict").code == 0
    assert "rename skill.md to SKILL.md" in upper("lint", "more").err


BROKEN = """
---
# Kept.
name: My Totals  # Kept too.
description: Use when: it's about
  invoice #12 总计
argument-hint: [file] [currency]
metadata:
  note: @home
---
Read [rates](References\\Rates.md#vat) and [more](./references/RATES.md).
"""
MENDED = """---
# Kept.
name: totals  # Kept too.
description: 'Use when: it''s about
  invoice #12 总计'
argument-hint: '[file] [currency]'
metadata:
  note: '@home'
---
Read [rates](references/rates.md#vat) and [more](./references/rates.md).
"""


@pytest.mark.parametrize(
    ("mark", "encoding", "newline"),
    [(b"", "utf-8", "\n"), (codecs.BOM_UTF8, "utf-8", "\r\n"), (codecs.BOM_UTF16_LE, "utf-16-le", "\r\n")],
)
def test_fix_changes_only_the_faults(tmp_path, upper, mark, encoding, newline):
    def saved(text):
        return mark + text.replace("\n", newline).encode(encoding)

    files = {"SKILL.md": saved(BROKEN), "manifest.json": saved('{"a": "总",\n "name":"x"}'), "references/rates.md": "R"}
    root = write_files(tmp_path / "totals", files)
    result = upper("lint", root, "--fix", "--json")
    left = [each for each in result.json["findings"] if each["rule"] not in ("byte_order_mark", "file_not_utf8")]
    assert (result.code, left) == (0, [])
    assert {each["rule"] for each in result.json["fixed"]} == {
        "frontmatter_invalid",
        "name_invalid",
        "manifest_name",
        "link_missing",
    }
    assert (root / "SKILL.md").read_bytes() == saved(MENDED)
    assert (root / "manifest.json").read_bytes() == saved('{"a": "总",\n "name":"totals"}')


@pytest.mark.parametrize(
    ("folder", "files"),
    [("My Totals", page()), ("totals", page(more="tags: [a, b\n")), ("totals", page(more="name: again\n"))],
)
def test_fix_leaves_what_needs_judgement(tmp_path, upper, folder, files):
    root = write_files(tmp_path / folder, files)
    assert upper("lint", root, "--fix").code == 1
    assert (root / "SKILL.md").read_text() == files["SKILL.md"]


def test_real_skills_have_only_their_known_faults(corpus):
    advice = {"link_missing", "file_missing", "description_no_trigger", "body_too_long"}
    faults = {
        (file.parent.name, each.rule)
        for file in (corpus / "skills").rglob("SKILL.md")
        for each in lint_skill(file.parent)
        if each.rule not in advice
    }
    assert faults == {
        ("deep-review-loop", "byte_order_mark"),
        ("requesting-code-review", "body_substituted"),
        ("springboot-verification", "frontmatter_invalid"),
        ("neo4j-spring-data-skill", "frontmatter_invalid"),
        ("swiftui-patterns", "frontmatter_invalid"),
        ("verification-loop", "frontmatter_missing"),
        ("respond", "description_cut_short"),
        ("flox-environments", "description_invalid"),
        ("git-commit-helper", "name_invalid"),
    }


@pytest.mark.parametrize(
    ("written", "mended"),
    [
        ("Use when: asked  # ours", "'Use when: asked'  # ours"),
        ("Use when: fixing #42", "'Use when: fixing #42'"),
        ('Use when: it says "a # b"', """'Use when: it says "a # b"'"""),
    ],
)
def test_fix_keeps_a_comment_and_each_lines_own_end(tmp_path, upper, written, mended):
    text = "---\r\nname: {}\r\ndescription: {}\n---\nAdd\nthem\r\nup.\n"
    root = write_files(tmp_path / "totals", {"SKILL.md": text.format("Bad", written).encode()})
    upper("lint", root, "--fix")
    assert (root / "SKILL.md").read_bytes() == text.format("totals", mended).encode()
