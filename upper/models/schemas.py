"""JSON Schemas in the narrow dialect that constrained decoding takes."""

import json
from typing import Any

from upper.models.protocol import Request
from upper.system.prompts import render

Schema = dict[str, Any]
_LIMITS = ("minItems", "maxItems", "minLength", "maxLength", "minimum", "maximum", "pattern")
_KEPT = ("type", "description", "enum", "const", *_LIMITS)
_MAX_DEPTH = 16


class _TooOpen(Exception):
    pass


def strict_schema(schema: Schema) -> Schema | None:
    """References inlined, objects closed and all keys required. None for free-form or recursive schemas."""
    try:
        strict = _strict(schema, schema.get("$defs", {}), 0)
    except _TooOpen:
        return None
    return {"title": schema["title"], **strict} if "title" in schema else strict


def _strict(node: Any, definitions: Schema, depth: int) -> Schema:
    if depth > _MAX_DEPTH or not isinstance(node, dict):
        raise _TooOpen
    kept = {key: node[key] for key in _KEPT if key in node}
    if "$ref" in node:
        return _strict(definitions.get(node["$ref"].removeprefix("#/$defs/")), definitions, depth + 1) | kept
    if options := node.get("anyOf") or node.get("oneOf"):
        return kept | {"anyOf": [_strict(option, definitions, depth + 1) for option in options]}
    if node.get("type") == "array":
        return kept | {"items": _strict(node.get("items"), definitions, depth + 1)}
    if node.get("type") == "object" and "properties" in node and not node.get("additionalProperties"):
        properties = {name: _strict(inner, definitions, depth + 1) for name, inner in node["properties"].items()}
        return kept | {"properties": properties, "required": list(properties), "additionalProperties": False}
    if node.get("type", "object") == "object" and not {"enum", "const"} & kept.keys():
        raise _TooOpen
    return kept


def system_with_schema(request: Request) -> str:
    """For a server that may neither enforce the schema nor show it to the model."""
    if request.schema is None or request.schema_explained:
        return request.system
    wanted = render("models/schema", schema=json.dumps(request.schema, ensure_ascii=False))
    return f"{request.system}\n\n{wanted}".strip()
