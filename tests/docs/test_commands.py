"""What the manual shows must exist: commands and flags, scripts, links, and the keys of the JSON."""

import importlib.util
import re
import shlex
import typing
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
import typer
from markdown_it import MarkdownIt
from pydantic import BaseModel

from upper.author.add_evals import AddedEvals
from upper.author.new_skill import NewSkill
from upper.chat.session import Answer
from upper.cli.app import COMMANDS, app, load_command
from upper.evaluate.routing.table import Routing
from upper.evaluate.run import RunOutcome
from upper.improve.review.outcome import ReviewOutcome
from upper.repair.diagnose import Diagnosed
from upper.repair.lifecycle import Applied, Discarded, RepairState
from upper.repair.manual import TryOutcome
from upper.report.compare import Comparison
from upper.results.finding import Finding
from upper.results.proof import Judged, NetGain
from upper.results.repair import Attempt, Blocker, FixOutcome, SkillOutcome, Spent, Tally

ROOT = Path(__file__).resolve().parents[2]
REFERENCE = ROOT / "docs" / "reference" / "commands.md"
PATTERNS = (
    "*.md",
    "docs/**/*.md",
    "skills/skill-upper/**/*.md",
    "examples/**/README.md",
    "benchmarks/**/README.md",
    "transcripts/README.md",
)
PAGES = sorted(path.relative_to(ROOT).as_posix() for pattern in PATTERNS for path in ROOT.glob(pattern))
FLAG = re.compile(r"(?<![\w-])--?[a-z][a-z-]*")
OUTPUTS = {
    "fix": FixOutcome,
    "diagnose": Diagnosed,
    "try": TryOutcome,
    "status": RepairState,
    "apply": Applied,
    "discard": Discarded,
    "chat": Answer,
    "run": RunOutcome,
    "review": ReviewOutcome,
    "add-evals": AddedEvals,
    "compare": Comparison,
    "route": Routing,
    "new": NewSkill,
}


def tokens(text):
    for block in MarkdownIt().enable("table").parse(text):
        yield block
        yield from block.children or ()


def snippets(text):
    """Inline code, and the lines of shell blocks."""
    for token in tokens(text):
        if token.type == "code_inline":
            yield token.content
        elif token.type == "fence" and token.info in ("", "sh", "bash", "console"):
            yield from token.content.replace("\\\n", " ").splitlines()


def commands(text, *programs):
    """The words of each simple command that starts one of these programs."""
    for snippet in snippets(text):
        if not any(re.search(rf"(?<![\w-]){program} ", snippet) for program in programs):
            continue
        # The brackets of a usage line only say that a part is optional.
        lexer = shlex.shlex(re.sub(r"[\[\]]|\.\.\.", "", snippet), posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        for part in re.split(r"\0(?:&&|\|\||[;|<>])\0", "\0".join(lexer)):
            words = re.sub(r"^(?:\$\0)?(?:\w+=[^\0]*\0)*", "", part).split("\0")
            if Path(words[0]).name in programs:
                yield words


@cache
def parser(name):
    return load_command(name) if name else typer.main.get_command(app)


def flags_of(name):
    names = {flag for parameter in parser(name).params for flag in (*parameter.opts, *parameter.secondary_opts)}
    return {flag for flag in names if flag.startswith("-")}


def fault(arguments):
    """Why the real parser refuses these. Values are not converted, since most are placeholders such as N."""
    name = None if arguments[0].startswith("-") else arguments[0]
    if name and name not in COMMANDS:
        return f"there is no command {name}"
    command, rest = parser(name), arguments[1:] if name else arguments
    context = command.make_context("upper", [], resilient_parsing=True, help_option_names=["-h", "--help"])
    context.resilient_parsing = False
    try:
        _, extra, _ = command.make_parser(context).parse_args(list(rest))
    except typer.TyperException as error:
        return error.format_message()
    return f"too many arguments: {extra}" if extra else None


def anchor(heading):
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


@cache
def sections(path):
    """The text under each heading, by its anchor."""
    text = path.read_text()
    blocks, lines = MarkdownIt().parse(text), text.splitlines()
    heads = [(block.map[0], blocks[at + 1].content) for at, block in enumerate(blocks) if block.type == "heading_open"]
    ends = [*(line for line, _ in heads[1:]), len(lines)]
    return {anchor(title): "\n".join(lines[line + 1 : end]) for (line, title), end in zip(heads, ends, strict=False)}


def links(text):
    found = (token.attrs.get("href") or token.attrs.get("src") for token in tokens(text))
    return [link for link in found if link and not urlsplit(link).scheme]


def listed_flags(section):
    """Those of a command's usage line, of its table's first column, and of the shared groups that it links to."""
    own = re.findall(r"\A\s*`upper [^`]*`|^\| `-[^|]*", section, re.MULTILINE)
    groups = [sections(REFERENCE)[link[1:]] for link in links(section) if link.startswith("#")]
    return set(FLAG.findall(" ".join(own))).union(*map(listed_flags, groups))


def keys_of(shape, described_elsewhere):
    if isinstance(shape, type) and issubclass(shape, BaseModel) and shape not in described_elsewhere:
        fields = {name: field.annotation for name, field in shape.model_fields.items() if not field.exclude}
        inner = (keys_of(annotation, described_elsewhere) for annotation in fields.values())
        return {*fields, *shape.model_computed_fields}.union(*inner)
    return set().union(*(keys_of(argument, described_elsewhere) for argument in typing.get_args(shape)))


@pytest.mark.parametrize("page", PAGES)
def test_every_upper_command_parses(page):
    shown = [words for words in commands((ROOT / page).read_text(), "upper") if len(words) > 1]
    assert [(shlex.join(words), why) for words in shown if (why := fault(words[1:]))] == []


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("`upper mend my-skill`", "no command mend"),
        ("| a |\n|---|\n| `upper fix [SKILL] [--fast]` |", "--fast"),
        ("```sh\ncd x && KEY=1 upper run \\\n  --pr  # a comment\n```", "--pr"),
        ("`upper apply one two`", "too many"),
        ("`upper run --engine`", "--engine"),
    ],
)
def test_a_wrong_command_is_found(text, complaint):
    (words,) = commands(text, "upper")
    assert complaint in fault(words[1:])


@pytest.mark.parametrize("page", PAGES)
def test_make_targets_scripts_and_modules_exist(page):
    text = (ROOT / page).read_text()
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    missing = [target for words in commands(text, "make") for target in words[1:] if target not in targets]
    for words in commands(text, "python", "python3"):
        if words[1:2] == ["-m"] and not importlib.util.find_spec(words[2]):
            missing.append(words[2])
    ours = r"(?<![\w./-])(?:benchmarks|examples|transcripts|upper|docs|\.ci|tests/\w+(?=/))/[\w./-]*(?![\w./<-])"
    named = (path for snippet in snippets(text) for path in re.findall(ours, snippet))
    assert missing + [path for path in named if not (ROOT / path).exists()] == []


@pytest.mark.parametrize("page", PAGES)
def test_links_and_anchors_resolve(page):
    broken = []
    for link in links((ROOT / page).read_text()):
        path, _, fragment = unquote(link).partition("#")
        target = ((ROOT / page).parent / path).resolve() if path else ROOT / page
        if not target.exists() or (fragment and fragment not in sections(target)):
            broken.append(link)
    assert broken == []


def test_the_index_lists_every_page():
    listed = {f"docs/{link}" for link in links((ROOT / "docs" / "README.md").read_text())}
    assert {page for page in PAGES if page.startswith("docs/")} - listed == {"docs/README.md"}


def test_the_readme_lists_every_guide():
    guides = {page for page in PAGES if page.startswith("docs/guides/")}
    assert {"docs/README.md", *guides} <= set(links((ROOT / "README.md").read_text()))


@pytest.mark.parametrize("name", COMMANDS)
def test_the_reference_gives_each_command_exactly_its_flags(name):
    assert listed_flags(sections(REFERENCE)[name]) | {"--json"} == flags_of(name)


def test_the_reference_gives_the_flags_of_upper_itself():
    assert flags_of(None) <= set(FLAG.findall(sections(REFERENCE)["commands-and-json"]))


@pytest.mark.parametrize(("name", "shape"), OUTPUTS.items())
def test_the_reference_gives_every_json_key(name, shape):
    under_fix = {SkillOutcome, Attempt, Blocker, Finding, Judged, NetGain}
    elsewhere = {Spent, Tally} if name == "fix" else {Spent, Tally, *under_fix}
    described = set(re.findall(r"\w+", " ".join(snippets(sections(REFERENCE)[name]))))
    assert keys_of(shape, elsewhere) - described == set()
