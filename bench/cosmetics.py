"""Edits that only reformat or rename."""

from __future__ import annotations

import ast
import re
from random import Random

from edits import Edit


def rename(source: str, names: list[str]) -> str:
    """Throughout the module, so that names which shadow each other still do."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        attribute = {ast.Name: "id", ast.arg: "arg", ast.FunctionDef: "name", ast.ExceptHandler: "name"}.get(type(node))
        if attribute and (name := getattr(node, attribute)) in names:
            setattr(node, attribute, f"{name}_renamed")
    return ast.unparse(tree) + "\n"


def comment(source: str, random: Random) -> str:
    lines = source.splitlines(keepends=True)
    starts = sorted({node.lineno - 1 for node in ast.walk(ast.parse(source)) if isinstance(node, ast.stmt)})
    for start in random.sample(starts, len(starts) // 4):
        lines[start] = f"\n# Note {start}.\n{lines[start]}"
    return "".join(lines)


def cosmetics(files: dict[str, str], script: str, random: Random) -> list[Edit]:
    source = files[script]
    tree = ast.parse(source)
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    inside = [node for function in functions for node in ast.walk(function)]
    variables = sorted({node.id for node in inside if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)})
    names = [function.name for function in functions]
    texts = {
        "unparse": ast.unparse(tree) + "\n",
        "comments": comment(source, random),
        "tabs": re.sub(r"(?m)^(?:    )+", lambda found: "\t" * (len(found[0]) // 4), source),
        "line endings": source.replace("\n", "\r\n"),
        "no blank lines": re.sub(r"\n\n+", "\n", source),
        "rename a local": rename(source, [random.choice(variables)]),
        "rename locals": rename(source, variables),
        "rename functions": rename(source, names),
        "rename all": rename(comment(source, random), variables + names),
    }
    manifest = "# Reformatted.\n" + re.sub(r"(?m)^#.*\n", "", files["procedure.toml"])
    edits = [Edit(kind, script, text, cosmetic=True) for kind, text in texts.items()]
    return [*edits, Edit("manifest comments", "procedure.toml", manifest, cosmetic=True)]
