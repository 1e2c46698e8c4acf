"""`upper new`."""

import shlex
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from upper.cli.flags import AsJson, Fixer
from upper.cli.output import OK, print_json
from upper.system.errors import UpperError


def new(
    name: Annotated[Path, Argument(metavar="NAME", help="The folder to create. Its last part names the skill.")],
    request: Annotated[str, Argument(metavar="[REQUEST]", help="What the skill should do or check.")] = "",
    kind: Annotated[
        Literal["ordinary", "verification"], Option(help="A verification skill checks a running application.")
    ] = "ordinary",
    browser: Annotated[
        bool | None, Option("--browser/--http", help="How it checks. Default: HTTP, unless the request says browser.")
    ] = None,
    template: Annotated[bool, Option("--template", help="Use no model: write the starter.")] = False,
    fixer: Fixer = None,
    as_json: AsJson = False,
) -> int:
    """Write a new skill, with a first suite.

    The fixer model writes it from REQUEST, and reads the page at any address in it. Without a model or a request,
    you get a starter that works as it is.
    """
    from upper.author.new_skill import new_skill
    from upper.report.terminal import showing
    from upper.report.text import plain

    if browser is not None and kind != "verification":
        raise UpperError("--browser and --http go with --kind verification")
    path = shlex.quote(str(name))
    with showing(as_json) as console:
        made = new_skill(name.absolute(), kind, request, fixer=fixer, use_model=not template, browser=browser)
        source = f"by {made.written_by}" if made.written_by else "from the starter, which you will need to fill in"
        console.print(plain(f"{name} was written {source}:"), soft_wrap=True)
        console.print(plain("\n".join(f"  {file}" for file in made.files)))
        step = f"verify {path} --input base_url=URL" if kind == "verification" else f"add-evals {path}"
        console.print(plain(f"Read it, then: upper {step}"), soft_wrap=True)
    if as_json:
        print_json(made.model_dump(mode="json"))
    return OK
