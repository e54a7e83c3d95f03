"""Bringing the description in an older model file up to today's format.

A description is JSON, in which a dataclass is `{"type": ..., "fields": ...}` and a dict is
`{"dict": ...}`. Migrations rewrite only that, so they need none of the classes.
"""

from typing import Any


def from_format_1(node: Any) -> Any:
    """Format 2 has one sparse matrix, one layout of ensembles, and networks as modules."""
    if isinstance(node, list):
        return [from_format_1(item) for item in node]
    if not isinstance(node, dict):
        return node
    match {key: from_format_1(value) for key, value in node.items()}:
        case {"type": "sparse-rows", "fields": fields}:
            return _instance("sparse-counts", fields, starts="offsets")
        case {"type": "mixture", "fields": fields}:
            names = ["ranked-grid", "content", "translation", "inverse-translation"]
            return _instance("mixture", {**fields, "names": names}, parts="shells")
        case {"dict": {"embeddings": _, "rounds": _} as fields}:
            return _instance("pair-layers", fields, sentences="encoder")
        case {"dict": {"hidden": _, "bias": _, "output": _} as fields}:
            return _instance("pair-feed-forward", fields)
        case {"dict": {"sides": _, "pair": _, "heads": _} as fields}:
            return _instance("pair-round", fields, alone="unary")
        case unchanged:
            return unchanged


def _instance(name: str, fields: dict[str, Any], **renamed: str) -> dict[str, Any]:
    return {"type": name, "fields": {renamed.get(key, key): item for key, item in fields.items()}}


# For each older format, what turns its description into one of the next format.
MIGRATIONS = {1: from_format_1}
