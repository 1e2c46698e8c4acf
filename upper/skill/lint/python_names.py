"""What the names in a Python script stand for. They are followed through the whole file at once, without scopes."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

_INPUT = re.compile(r"sys\.(?:argv|stdin)\b.*|input|.*\.parse_(?:known_)?args")
_HARMLESS = re.compile(r"int|float|len|bool|shlex\.(?:quote|join)|re\.sub|os\.path\.basename|.*\.hexdigest")
_LOSES_SLASHES = re.compile(r"os\.path\.splitext|.*\.(?:replace|suffix|strftime)")


class Names:
    def __init__(self, nodes: Sequence[ast.AST]) -> None:
        self._imported: dict[str, str] = {}
        self._values: dict[str, list[ast.expr]] = defaultdict(list)
        functions = {node.name: node for node in nodes if isinstance(node, ast.FunctionDef)}
        for node in nodes:
            if isinstance(node, ast.Import):
                self._imported |= {alias.asname: alias.name for alias in node.names if alias.asname}
            elif isinstance(node, ast.ImportFrom):
                self._imported |= {alias.asname or alias.name: f"{node.module}.{alias.name}" for alias in node.names}
            for name, value in _bindings(node, functions):
                self._values[name].append(value)

    def name(self, node: ast.expr, depth: int = 0) -> str:
        """As imported: `session.get` is `requests.Session.get` after `session = requests.Session()`."""
        if isinstance(node, ast.Attribute):
            return f"{self.name(node.value, depth)}.{node.attr}"
        if isinstance(node, ast.Call):
            made = self.name(node.func, depth)
            return made if made.endswith(("ession", "build_opener")) else "?"
        if not isinstance(node, ast.Name):
            return "?"
        calls = [value for value in self._values.get(node.id, ()) if isinstance(value, ast.Call)]
        return self.name(calls[0], depth + 1) if calls and depth < 3 else self._imported.get(node.id, node.id)

    def pieces(self, node: ast.expr) -> list[ast.expr]:
        if isinstance(node, ast.Name) and len(values := self._values.get(node.id, [])) == 1:
            node = values[0] if isinstance(values[0], ast.JoinedStr | ast.BinOp) else node
        return _concatenated(node)

    def is_path(self, node: ast.expr, depth: int = 0) -> bool:
        names = [inner for inner in ast.walk(node) if isinstance(inner, ast.Name)]
        values = [value for name in names for value in self._values.get(name.id, ())] if depth < 2 else []
        made = any(self._imported.get(name.id, name.id).startswith("pathlib") for name in names)
        return made or any(self.is_path(value, depth + 1) for value in values[:4])

    def is_input(self, node: ast.AST, seen: set[str]) -> bool:
        if isinstance(node, ast.FormattedValue) and node.format_spec:
            return False  # As in `{index:04d}`, a number.
        if isinstance(node, ast.Call | ast.Attribute | ast.Name):
            name = self.name(node.func if isinstance(node, ast.Call) else node)
            if _INPUT.fullmatch(name) and (name != "input" or isinstance(node, ast.Call)):
                return True
            if _HARMLESS.fullmatch(name) or _LOSES_SLASHES.fullmatch(name) or self._is_file_name(node):
                return False
        if isinstance(node, ast.Name):
            return _first_visit(node.id, seen) and any(self.is_input(v, seen) for v in self._values.get(node.id, ()))
        return any(self.is_input(child, seen) for child in ast.iter_child_nodes(node))

    def _is_file_name(self, node: ast.expr) -> bool:
        return isinstance(node, ast.Attribute) and node.attr in ("name", "stem") and self.is_path(node.value)

    def is_fixed(self, node: ast.AST, seen: set[str]) -> bool:
        """Made only of constants and quoted values."""
        if isinstance(node, ast.Call):
            if isinstance(node.func, ast.Attribute) and node.func.attr in ("format", "join", "strip"):
                parts = [node.func.value, *node.args, *(keyword.value for keyword in node.keywords)]
                return self.name(node.func) == "shlex.join" or all(self.is_fixed(part, seen) for part in parts)
            return bool(_HARMLESS.fullmatch(self.name(node.func)))
        if isinstance(node, ast.Name):
            values = self._values.get(node.id)
            return not _first_visit(node.id, seen) or bool(values and all(self.is_fixed(v, seen) for v in values))
        if isinstance(node, ast.Attribute):
            return self.name(node) == "sys.executable"
        return all(self.is_fixed(child, seen) for child in ast.iter_child_nodes(node))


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


def _concatenated(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Mod):
        return [*_concatenated(node.left), *_concatenated(node.right)]
    return node.values if isinstance(node, ast.JoinedStr) else [node]


def _first_visit(name: str, seen: set[str]) -> bool:
    first = name not in seen
    seen.add(name)
    return first
