"""The entry point: find the command, run it, and turn whatever ends it into an exit code."""

import errno
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

from upper.cli.background import current_arguments
from upper.cli.output import BAD_INPUT, FAILED, INTERRUPTED, print_error
from upper.cli.settings import project_settings
from upper.system.errors import UpperError
from upper.system.stop import Stopped

# A command's module is imported only when it runs, which keeps `--help` quick.
GROUPS = {
    "Repair a skill": {
        "fix": ("fix:fix", "Find a skill's faults and repair them, on a Git branch."),
        "status": ("repair:status", "Show the open repair."),
        "apply": ("repair:apply", "Merge the repair into your files."),
    },
    "Get started": {
        "doctor": ("doctor:doctor", "Say what is missing and how to mend it."),
        "demo": ("demo:demo", "Repair a bundled skill in a scratch repository."),
        "chat": ("chat:chat", "Test and repair a skill by talking."),
    },
    "Look into a repair": {
        "diagnose": ("diagnose:diagnose", "Say why the evals fail."),
        "sessions": ("sessions:sessions", "List past conversations that used a skill."),
        "review": ("review:review", "Compare outputs in your browser, vote and comment."),
        "approve": ("patch:approve", "Send on a patch that waits for your word."),
        "discard": ("repair:discard", "Drop the open repair."),
    },
    "Send your own patch": {
        "draft": ("patch:draft", "Print the path of an editable copy of the repair."),
        "try": ("patch:try_patch", "Guard, test and commit a patch written elsewhere."),
    },
    "Write and run evals": {
        "add-evals": ("add_evals:add_evals", "Write eval cases for a skill."),
        "run": ("run:run", "Run the evals."),
        "validate": ("suite:validate", "Check a suite without running it."),
        "list-cases": ("suite:list_cases", "List a suite's cases."),
        "import": ("suite:import_evals", "Convert evals.json to skill-up's YAML."),
        "report": ("report:report", "Draw a result as HTML, Markdown or JUnit."),
        "compare": ("report:compare", "Compare results with the first."),
    },
    "Look after your skills": {
        "lint": ("lint:lint", "Find faults in skills, without a model."),
        "route": ("route:route", "Show which skill each request reaches."),
        "new": ("new:new", "Write a new skill."),
        "verify": ("verify:verify", "Run a verification skill."),
        "versions": ("versions:versions", "List a skill's versions, or restore one."),
        "install": ("install:install", "Put a skill where an agent finds it."),
        "installed": ("install:installed", "List the skills that agents find."),
    },
}
COMMANDS = {name: command for group in GROUPS.values() for name, command in group.items()}


@cache
def load_command(name: str) -> Any:
    from upper.cli.groups import expand_groups

    module, function = COMMANDS[name][0].split(":")
    single = typer.Typer(add_completion=False, rich_markup_mode=None)
    single.command(name)(expand_groups(getattr(import_module(f"upper.cli.{module}"), function)))
    return typer.main.get_command(single)


class LazyGroup(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        settings["commands"] = {name: TyperCommand(name, short_help=text) for name, (_, text) in COMMANDS.items()}
        super().__init__(**settings)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, COMMANDS))
        for heading, group in GROUPS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), text) for name, (_, text) in group.items()])

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, _, rest = super().resolve_command(ctx, args)
        if name is None:
            return None, None, rest
        if not ctx.resilient_parsing and not {"-h", "--help"}.intersection(rest):
            from upper.models.credentials import load_user_settings
            from upper.system.leftovers import sweep_leftovers

            load_user_settings()
            sweep_leftovers()
            options = [option for option in load_command(name).params if isinstance(option, TyperOption)]
            valued = [flag for option in options if not (option.is_flag or option.count) for flag in option.opts]
            ctx.default_map = {name: project_settings(rest, valued)}
        return name, load_command(name), rest

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            # typer would exit without a word, and `--json` owes its object.
            raise Stopped from None


app = typer.Typer(
    cls=LazyGroup,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback(invoke_without_command=True)
def root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Find and repair the faults of Agent Skills. With no command, upper starts a chat."""
    if version:
        from importlib.metadata import version as installed_version

        typer.echo(f"upper {installed_version('skill-upper')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        raise typer.Exit(invoke(["chat"]))


def invoke(arguments: Sequence[str]) -> int:
    as_json = "--json" in arguments
    current_arguments.set(arguments)
    try:
        code = typer.main.get_command(app).main(list(arguments), prog_name="upper", standalone_mode=False)
    except UpperError as error:
        print_error(error, as_json)
        return BAD_INPUT
    except (KeyboardInterrupt, Stopped, typer.Abort):
        print_error(UpperError("interrupted"), as_json)
        return INTERRUPTED
    except typer.TyperException as error:
        command = f"{arguments[0]} " if arguments and arguments[0] in COMMANDS else ""
        print_error(UpperError(f"{error.format_message()} See `upper {command}--help`."), as_json)
        return BAD_INPUT
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        advice = "; free some space and run the same command again" if full else ""
        print_error(UpperError(f"{error.strerror or error}{advice}", error.filename), as_json)
        return FAILED if full else BAD_INPUT
    except Exception as error:
        # Before Python 3.13, `Path.resolve` raises a RuntimeError for a loop of links.
        cause = error.__context__
        if isinstance(error, RuntimeError) and isinstance(cause, OSError) and cause.errno == errno.ELOOP:
            print_error(UpperError("this is a link that leads back to itself", cause.filename), as_json)
            return BAD_INPUT
        if not _comes_from_interrupt(error):
            raise
        print_error(UpperError("interrupted"), as_json)
        return INTERRUPTED
    return code if isinstance(code, int) else 0


def _comes_from_interrupt(error: BaseException | None) -> bool:
    """Ctrl-C during an import can come out as an ImportError or a RuntimeError."""
    while error is not None:
        if isinstance(error, KeyboardInterrupt):
            return True
        error = error.__context__
    return False


def main() -> None:
    if sys.getfilesystemencoding() != "utf-8" and not sys.flags.utf8_mode:
        # Skills have Chinese text and file names whatever the locale says.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", "-P", "-m", "upper", *sys.argv[1:]])
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    # Imports make many objects and little garbage, and the default threshold has them scanned again and again.
    gc.set_threshold(50_000)
    sys.exit(invoke(sys.argv[1:]))
