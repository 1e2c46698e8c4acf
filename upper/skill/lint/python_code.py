"""Read a Python script's syntax tree for imports, network calls, shell commands and paths."""

import ast
import re
import sys
import warnings

from upper.skill.lint.code import Script
from upper.skill.lint.python_names import Names

_VERBS = "get|post|put|patch|delete|head|options|request"
_NO_DEFAULT_TIMEOUT = re.compile(
    rf"requests\.(?:[sS]ession\.)?(?:{_VERBS})|urllib\.request\.(?:urlopen|build_opener\.open)"
    r"|http\.client\.HTTPS?Connection|socket\.create_connection|smtplib\.SMTP(?:_SSL)?|ftplib\.FTP"
)
_TIMEOUT_POSITION = {"urlopen": 2, "open": 2, "create_connection": 1, "HTTPConnection": 2}
_NETWORK = re.compile(r"(?:httpx|aiohttp|urllib3|websockets?|playwright|selenium|paramiko)\.")
_ALWAYS_SHELL = re.compile(r"os\.(?:system|popen)|subprocess\.get(?:status)?output|asyncio\.create_subprocess_shell")
_WRITES = re.compile(r".*\.write_(?:text|bytes)|shutil\.(?:copy\w*|move|rmtree)|os\.(?:remove|unlink|rename|makedirs)")
_CONFINES_PATHS = ("relative_to(", "commonpath(", ".parents:", ".startswith(", "fullmatch(", "choices=")
_WORKING_FOLDER = re.compile(r"cwd", re.IGNORECASE)
_WHOLE_PATH = re.compile(r"path|dir|folder|root|out(?:put)?\b|rel", re.IGNORECASE)
_PATH_CALLS = ("open", "os.path.join", "pathlib.Path")
_BRANCHES = {
    kind for kind in vars(ast).values() if isinstance(kind, type) and issubclass(kind, ast.AST) and kind._fields
}
_BRANCHES -= {ast.Name, ast.Constant, ast.arg, ast.alias}
_NOTABLE = {
    *(ast.Call, ast.BinOp, ast.Import, ast.ImportFrom, ast.Try, ast.If, ast.FunctionDef),
    *(ast.Assign, ast.AnnAssign, ast.AugAssign, ast.NamedExpr, ast.For, ast.comprehension, ast.withitem),
}


def read_python(path: str, text: str) -> Script | None:
    """None if it does not parse."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
        return _Reader(Script(path, "python"), text, tree).read()
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _notable_nodes(tree: ast.AST) -> list[ast.AST]:
    """Several times quicker than `ast.walk`, which is most of the time that a catalogue takes."""
    nodes = [tree]
    for node in nodes:
        for value in vars(node).values():
            if type(value) is list:
                nodes += [item for item in value if type(item) in _BRANCHES]
            elif type(value) in _BRANCHES:
                nodes.append(value)
    return [node for node in nodes if type(node) in _NOTABLE]


class _Reader:
    def __init__(self, script: Script, text: str, tree: ast.Module) -> None:
        self._script, self._text = script, text
        self._nodes = _notable_nodes(tree)
        self._names = Names(self._nodes)
        self._checks_paths = any(sign in text for sign in _CONFINES_PATHS)

    def read(self) -> Script:
        optional = {inner for node in self._nodes if _guards_imports(node) for inner in _notable_nodes(node)}
        for node in self._nodes:
            if isinstance(node, ast.Call):
                self._read_call(node, self._names.name(node.func))
            elif isinstance(node, ast.Import | ast.ImportFrom) and node not in optional:
                self._read_import(node)
            elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div) and self._names.is_path(node.left):
                self._read_path(node, [node.left, node.right])
        # Where one import of a module has a fallback, the others are reached only if it is there.
        for node in optional:
            if isinstance(node, ast.Import):
                for alias in node.names:
                    self._script.imports.pop(alias.name.partition(".")[0], None)
        return self._script

    def _read_import(self, node: ast.Import | ast.ImportFrom) -> None:
        if isinstance(node, ast.ImportFrom):
            modules = [node.module] if node.module and not node.level else []
        else:
            modules = [alias.name for alias in node.names]
        for top in (module.partition(".")[0] for module in modules):
            if top not in sys.stdlib_module_names:
                self._script.imports.setdefault(top, node.lineno)

    def _read_call(self, call: ast.Call, name: str) -> None:
        keywords = {keyword.arg: keyword.value for keyword in call.keywords}
        if _NO_DEFAULT_TIMEOUT.fullmatch(name):
            self._script.uses("network", call.lineno)
            if not self._has_timeout(call, name, keywords):
                self._script.report("network_no_timeout", call.lineno, f"`{name}` has no timeout", "Pass `timeout=30`.")
        elif _NETWORK.match(name):
            self._script.uses("network", call.lineno)
        elif name.startswith("subprocess.") or _ALWAYS_SHELL.fullmatch(name):
            self._script.uses("shell", call.lineno)
            command = _shell_command(call, name, keywords)
            if command and not self._names.is_fixed(command, set()):
                self._script.report("shell_from_input", call.lineno, f"`{name}` gives a shell text made at run time")
        elif _WRITES.fullmatch(name) or (name == "open" and _opens_to_write(call, keywords)):
            self._script.uses("write", call.lineno)
        if name in _PATH_CALLS and call.args:
            self._read_path(call, call.args[:1] if name == "open" else call.args)

    def _has_timeout(self, call: ast.Call, name: str, keywords: dict[str | None, ast.expr]) -> bool:
        if "timeout" in keywords:
            return not _is_constant(keywords["timeout"], None)
        by_position = len(call.args) > _TIMEOUT_POSITION.get(name.rpartition(".")[2], 9)
        return None in keywords or by_position or "setdefaulttimeout(" in self._text

    def _read_path(self, node: ast.expr, parts: list[ast.expr]) -> None:
        """A path that the user gives whole is theirs to choose. The risk is in a name put under a fixed folder."""
        first, *rest = [piece for part in parts for piece in self._names.pieces(part)] or [node]
        under_folder = len(parts) > 1 or isinstance(node, ast.BinOp) or any(map(_has_slash, [first, *rest]))
        if self._checks_paths or not under_folder or self._names.is_input(first, set()):
            return
        if _WORKING_FOLDER.search(ast.unparse(first)):
            return
        names = [piece for piece in rest if not _WHOLE_PATH.search(ast.unparse(piece))]
        if any(self._names.is_input(piece, set()) for piece in names):
            self._script.report("path_from_input", node.lineno, "input is joined to a folder, and `..` would leave it")


def _guards_imports(node: ast.AST) -> bool:
    """A `try` with a fallback, or a block for type checkers. A handler that only gives up is no fallback."""
    if isinstance(node, ast.If):
        return isinstance(node.test, ast.Name) and node.test.id == "TYPE_CHECKING"
    if not isinstance(node, ast.Try) or not any(isinstance(line, ast.Import | ast.ImportFrom) for line in node.body):
        return False
    return any(not re.match(r"raise|(sys\.)?exit\(", ast.unparse(handler.body[-1])) for handler in node.handlers)


def _shell_command(call: ast.Call, name: str, keywords: dict[str | None, ast.expr]) -> ast.expr | None:
    command = call.args[0] if call.args else keywords.get("args")
    if _ALWAYS_SHELL.fullmatch(name) or _is_constant(keywords.get("shell"), True):
        return command
    match command:
        case ast.List(
            elts=[ast.Constant(value="sh" | "bash" | "/bin/sh" | "/bin/bash"), ast.Constant(value="-c"), text, *_]
        ):
            return text
    return None


def _opens_to_write(call: ast.Call, keywords: dict[str | None, ast.expr]) -> bool:
    mode = call.args[1] if len(call.args) > 1 else keywords.get("mode")
    return isinstance(mode, ast.Constant) and bool(set(str(mode.value)) & set("wax+"))


def _has_slash(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and "/" in str(node.value)


def _is_constant(node: ast.expr | None, value: object) -> bool:
    return isinstance(node, ast.Constant) and node.value is value
