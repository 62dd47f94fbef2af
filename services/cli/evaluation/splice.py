"""Puts the functions of a model's reply in place of a file's own."""

import ast

_DEFINITIONS = (ast.FunctionDef, ast.ClassDef)


def with_definitions(source: str, reply: str) -> str:
    """Imports, constants and helpers come along; calls that show the code off do not."""
    try:
        nodes = ast.parse(reply).body
    except (SyntaxError, ValueError):
        return source
    tree = ast.parse(source)
    new = {node.name: node for node in nodes if isinstance(node, _DEFINITIONS)}
    places = {node.name: index for index, node in enumerate(tree.body) if isinstance(node, _DEFINITIONS)}
    if not (shared := new.keys() & places.keys()):
        return source
    for name in shared:
        tree.body[places[name]] = new.pop(name)
    extras = [node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom) or _is_constant(node)]
    tree.body[:0] = [*extras, *new.values()]
    return ast.unparse(tree) + "\n"


def _is_constant(node: ast.stmt) -> bool:
    return isinstance(node, ast.Assign) and not any(isinstance(each, ast.Call) for each in ast.walk(node))
