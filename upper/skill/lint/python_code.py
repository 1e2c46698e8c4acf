"""Read a Python script's syntax tree for imports, network calls, shell commands and paths."""

import ast
import re
import sys
import warnings
from collections import defaultdict
from collections.abc import Iterator

from upper.skill.lint.code import Script

_VERBS = "get|post|put|patch|delete|head|options|request"
_NO_DEFAULT_TIMEOUT = re.compile(
    rf"requests\.(?:[sS]ession\.)?(?:{_VERBS})|urllib\.request\.(?:urlopen|build_opener\.open)"
    r"|http\.client\.HTTPS?Connection|socket\.create_connection|smtplib\.SMTP(?:_SSL)?|ftplib\.FTP"
)
_TIMEOUT_POSITION = {"urlopen": 2, "open": 2, "create_connection": 1, "HTTPConnection": 2}
_NETWORK = re.compile(r"(?:httpx|aiohttp|urllib3|websockets?|playwright|selenium|paramiko)\.")
_ALWAYS_SHELL = re.compile(r"os\.(?:system|popen)|subprocess\.get(?:status)?output|asyncio\.create_subprocess_shell")
_WRITES = re.compile(r".*\.write_(?:text|bytes)|shutil\.(?:copy\w*|move|rmtree)|os\.(?:remove|unlink|rename|makedirs)")
_INPUT = re.compile(r"sys\.(?:argv|stdin)\b.*|input|.*\.parse_(?:known_)?args")
_HARMLESS = re.compile(r"int|float|len|bool|shlex\.(?:quote|join)|re\.sub|os\.path\.basename|.*\.hexdigest")
_CONFINES_PATHS = re.compile(r"relative_to\(|commonpath\(|\.parents\b(?!\[)|\.startswith\(|fullmatch\(|choices=")
_PATH_CALLS = ("open", "os.path.join", "pathlib.Path")


def read_python(path: str, text: str) -> Script | None:
    """None if it does not parse."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
        return _Reader(Script(path, "python"), text, tree).read()
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


class _Reader:
    """Names are followed through the whole file at once, which is enough for scripts of this size."""

    def __init__(self, script: Script, text: str, tree: ast.Module) -> None:
        self._script, self._text = script, text
        self._nodes = list(ast.walk(tree))
        self._imported: dict[str, str] = {}
        self._values: dict[str, list[ast.expr]] = defaultdict(list)
        self._checks_paths = bool(_CONFINES_PATHS.search(text))

    def read(self) -> Script:
        self._read_imports()
        self._read_values()
        for node in self._nodes:
            if isinstance(node, ast.Call):
                self._read_call(node, self._name(node.func))
            elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div) and self._is_path(node.left):
                self._read_path(node, [node.left, node.right])
        return self._script

    def _read_imports(self) -> None:
        optional = {inner for node in self._nodes if _guards_imports(node) for inner in ast.walk(node)}
        for node in self._nodes:
            if isinstance(node, ast.Import):
                modules = [alias.name for alias in node.names]
                self._imported |= {alias.asname: alias.name for alias in node.names if alias.asname}
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                modules = [node.module]
                self._imported |= {alias.asname or alias.name: f"{node.module}.{alias.name}" for alias in node.names}
            else:
                continue
            for top in (module.partition(".")[0] for module in modules):
                if top not in sys.stdlib_module_names and node not in optional:
                    self._script.imports.setdefault(top, node.lineno)

    def _read_values(self) -> None:
        functions = {node.name: node for node in self._nodes if isinstance(node, ast.FunctionDef)}
        for node in self._nodes:
            for name, value in _bindings(node, functions):
                self._values[name].append(value)

    def _name(self, node: ast.expr, depth: int = 0) -> str:
        """As imported: `session.get` is `requests.Session.get` after `session = requests.Session()`."""
        if isinstance(node, ast.Attribute):
            return f"{self._name(node.value, depth)}.{node.attr}"
        if isinstance(node, ast.Call):
            made = self._name(node.func, depth)
            return made if made.endswith(("ession", "build_opener")) else "?"
        if not isinstance(node, ast.Name):
            return "?"
        calls = [value for value in self._values.get(node.id, ()) if isinstance(value, ast.Call)]
        return self._name(calls[0], depth + 1) if calls and depth < 3 else self._imported.get(node.id, node.id)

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
            if command and not self._is_fixed(command, set()):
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
        first, *rest = [piece for part in parts for piece in self._pieces(part)] or [node]
        under_folder = len(parts) > 1 or isinstance(node, ast.BinOp) or any(map(_has_slash, [first, *rest]))
        if self._checks_paths or not under_folder or self._is_input(first, set()):
            return
        if any(self._is_input(piece, set()) for piece in rest):
            self._script.report("path_from_input", node.lineno, "input is joined to a folder, and `..` would leave it")

    def _pieces(self, node: ast.expr) -> list[ast.expr]:
        if isinstance(node, ast.Name) and len(values := self._values.get(node.id, [])) == 1:
            node = values[0] if isinstance(values[0], ast.JoinedStr | ast.BinOp) else node
        return _concatenated(node)

    def _is_path(self, node: ast.expr, depth: int = 0) -> bool:
        names = [inner for inner in ast.walk(node) if isinstance(inner, ast.Name)]
        values = [value for name in names for value in self._values.get(name.id, ())] if depth < 2 else []
        made = any(self._imported.get(name.id, name.id).startswith("pathlib") for name in names)
        return made or any(self._is_path(value, depth + 1) for value in values[:4])

    def _is_input(self, node: ast.AST, seen: set[str]) -> bool:
        if isinstance(node, ast.Call | ast.Attribute | ast.Name):
            name = self._name(node.func if isinstance(node, ast.Call) else node)
            if _INPUT.fullmatch(name) and (name != "input" or isinstance(node, ast.Call)):
                return True
            if _HARMLESS.fullmatch(name) or self._is_file_name(node):
                return False
        if isinstance(node, ast.Name):
            return _first_visit(node.id, seen) and any(self._is_input(v, seen) for v in self._values.get(node.id, ()))
        return any(self._is_input(child, seen) for child in ast.iter_child_nodes(node))

    def _is_file_name(self, node: ast.expr) -> bool:
        return isinstance(node, ast.Attribute) and node.attr in ("name", "stem") and self._is_path(node.value)

    def _is_fixed(self, node: ast.AST, seen: set[str]) -> bool:
        """Made only of constants and quoted values."""
        if isinstance(node, ast.Call):
            if isinstance(node.func, ast.Attribute) and node.func.attr in ("format", "join", "strip"):
                parts = [node.func.value, *node.args, *(keyword.value for keyword in node.keywords)]
                return self._name(node.func) == "shlex.join" or all(self._is_fixed(part, seen) for part in parts)
            return bool(_HARMLESS.fullmatch(self._name(node.func)))
        if isinstance(node, ast.Name):
            values = self._values.get(node.id)
            return not _first_visit(node.id, seen) or bool(values and all(self._is_fixed(v, seen) for v in values))
        if isinstance(node, ast.Attribute):
            return self._name(node) == "sys.executable"
        return all(self._is_fixed(child, seen) for child in ast.iter_child_nodes(node))


def _bindings(node: ast.AST, functions: dict[str, ast.FunctionDef]) -> Iterator[tuple[str, ast.expr]]:
    pairs: list[tuple[ast.expr | None, ast.expr | None]] = []
    match node:
        case ast.Assign():
            pairs = [(target, node.value) for target in node.targets]
        case ast.AnnAssign() | ast.AugAssign() | ast.NamedExpr():
            pairs = [(node.target, node.value)]
        case ast.For() | ast.comprehension():
            pairs = [(node.target, node.iter)]
        case ast.withitem():
            pairs = [(node.optional_vars, node.context_expr)]
        case ast.Call(func=ast.Name(id=name)) if name in functions:
            yield from zip((argument.arg for argument in functions[name].args.args), node.args, strict=False)
    for target, value in pairs:
        names = target.elts if isinstance(target, ast.Tuple) else [target]
        yield from ((name.id, value) for name in names if isinstance(name, ast.Name) and value)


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


def _concatenated(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Mod):
        return [*_concatenated(node.left), *_concatenated(node.right)]
    return node.values if isinstance(node, ast.JoinedStr) else [node]


def _opens_to_write(call: ast.Call, keywords: dict[str | None, ast.expr]) -> bool:
    mode = call.args[1] if len(call.args) > 1 else keywords.get("mode")
    return isinstance(mode, ast.Constant) and bool(set(str(mode.value)) & set("wax+"))


def _has_slash(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and "/" in str(node.value)


def _is_constant(node: ast.expr | None, value: object) -> bool:
    return isinstance(node, ast.Constant) and node.value is value


def _first_visit(name: str, seen: set[str]) -> bool:
    first = name not in seen
    seen.add(name)
    return first
