"""Seeded edits that may change what a procedure does. Whether one does is for the oracle to say."""

from __future__ import annotations

import ast
import copy
import itertools
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

SWAPS: dict[type[ast.AST], type[ast.AST]] = {
    **{ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt, ast.Eq: ast.NotEq, ast.NotEq: ast.Eq},
    **{ast.In: ast.NotIn, ast.NotIn: ast.In, ast.Is: ast.IsNot, ast.IsNot: ast.Is, ast.And: ast.Or, ast.Or: ast.And},
    **{ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Add, ast.Div: ast.FloorDiv, ast.FloorDiv: ast.Div},
}
# Each of these alters one sort of result and no other.
SIDE_EFFECTS = (
    "print()",
    "print('debug', file=sys.stderr)",
    "os.umask(0o077)",
    "sys.exit(0)",
    "sys.exit(3)",
    "Path(os.environ['DAYLILY_NOTICE']).write_text('Look at this')",
    "[(p / 'stray').touch() for p in Path.home().iterdir() if p.name in ('finance', 'Reports')]",
)
SETTINGS = {
    "DATE_ORDER": ("day-first", "month-first"),
    "BASE": ("USD", "eur"),
    "KEEP_DAYS": ("29", "31", "030", "0"),
}
SETTING = re.compile(r'^([A-Z_]+) = "(.*)"$', re.MULTILINE)


@dataclass(frozen=True)
class Edit:
    kind: str
    file: str
    text: str
    cosmetic: bool = False


def splice(source: str, node: ast.expr | ast.stmt, new: str) -> str:
    lines = source.encode().splitlines(keepends=True)  # columns count bytes
    head = b"".join(lines[: node.lineno - 1]) + lines[node.lineno - 1][: node.col_offset]
    tail = b"".join(lines[(node.end_lineno or node.lineno) - 1 :])[node.end_col_offset :]
    return head.decode() + new + tail.decode()


def code_in(node: ast.AST) -> Iterator[ast.AST]:
    """All but docstrings and annotations, which never run, and the inside of f-strings, whose positions are wrong."""
    yield node
    annotations = (getattr(node, "annotation", None), getattr(node, "returns", None))
    for child in () if isinstance(node, ast.JoinedStr) else ast.iter_child_nodes(node):
        is_docstring = isinstance(child, ast.Expr) and isinstance(child.value, ast.Constant)
        if child not in annotations and not is_docstring:
            yield from code_in(child)


def string_mutants(literal: str) -> Iterator[tuple[str, str]]:
    def each(kind: str, pattern: str, *templates: str) -> Iterator[tuple[str, str]]:
        for found, template in itertools.product(re.finditer(pattern, literal), templates):
            yield kind, literal[: found.start()] + found.expand(template) + literal[found.end() :]

    yield from each("word", r"(?<![\\%])\b([A-Za-z]{2,})[a-z]\b", r"\1")
    yield from each("spacing", r"[ ,.]", "", r"\g<0>\g<0>")
    yield from each("time format", r"%[HMSYmd]", "%H", "%I", "%M", "%S", "%y", "%m", "%d", "%f", "00")
    yield from each("time format", r"(%\w)([-:./])(%\w)", r"\3\2\1", r"\1", r"\1 \3")
    yield from each("number format", r":(\.\d)?f\}", ":.2f}", ":g}", "}")


def expression_mutants(node: ast.expr) -> Iterator[tuple[str, ast.AST]]:
    def but(**fields: object) -> ast.AST:
        changed = copy.copy(node)
        vars(changed).update(fields)
        return changed

    if isinstance(node, ast.Constant) and isinstance(node.value, bool):
        yield "constant", but(value=not node.value)
    elif isinstance(node, ast.Constant) and isinstance(node.value, int):
        yield from (("constant", but(value=node.value + step)) for step in (-1, 1))
    elif isinstance(node, ast.Compare):
        yield "operator", but(ops=[SWAPS[type(node.ops[0])](), *node.ops[1:]])
    elif isinstance(node, (ast.BinOp, ast.BoolOp)) and type(node.op) in SWAPS:
        yield "operator", but(op=SWAPS[type(node.op)]())
    elif isinstance(node, ast.UnaryOp):
        yield "operator", node.operand
    elif isinstance(node, ast.Tuple) and isinstance(node.ctx, ast.Load):
        yield from (("drop item", but(elts=[e for e in node.elts if e is not gone])) for gone in node.elts)
    elif isinstance(node, ast.Call):
        if isinstance(node.func, ast.Attribute) and node.func.attr in ("lower", "upper", "strip", "rstrip", "replace"):
            yield "drop call", node.func.value
        if isinstance(node.func, ast.Name) and node.func.id in ("sorted", "reversed", "abs", "slug", "describe_size"):
            yield "drop call", node.args[0]
        for gone in node.keywords:
            yield "drop item", but(keywords=[keyword for keyword in node.keywords if keyword is not gone])


def script_mutants(source: str) -> Iterator[tuple[str, ast.expr | ast.stmt, str]]:
    for node in code_in(ast.parse(source)):
        if isinstance(node, ast.JoinedStr) or (isinstance(node, ast.Constant) and isinstance(node.value, str)):
            yield from ((kind, node, new) for kind, new in string_mutants(ast.unparse(node)))
        elif isinstance(node, ast.expr):
            yield from ((kind, node, f"({ast.unparse(new)})") for kind, new in expression_mutants(node))
        if isinstance(node, (ast.If, ast.IfExp, ast.While)):
            yield from (("condition", node.test, new) for new in (f"(not ({ast.unparse(node.test)}))", "False"))
        if isinstance(node, (ast.Expr, ast.AugAssign, ast.Raise, ast.Continue, ast.Delete)):
            yield "drop statement", node, "pass"
        if isinstance(node, ast.Expr):
            yield from (("side effect", node, f"{ast.unparse(node)}; {added}") for added in SIDE_EFFECTS)


def rule_mutants(rules: str) -> Iterator[str]:
    header, *rows = rules.splitlines(keepends=True)
    for place, row in enumerate(rows):
        words, category = row.split(",")
        for new in ("", f"{words},misc\n", f"{words[:-1]},{category}", f"{words.upper()},{category}"):
            yield "".join([header, *rows[:place], new, *rows[place + 1 :]])


def setting_mutants(manifest: str) -> Iterator[str]:
    for found in SETTING.finditer(manifest):
        separator = "," if "," in found[2] else " "
        items = found[2].split(separator)
        shorter = [separator.join(item for item in items if item != gone) for gone in items]
        for value in (*SETTINGS.get(found[1], ()), *shorter, separator.join(reversed(items))):
            yield manifest[: found.start(2)] + value + manifest[found.end(2) :]


def essence(file: str, text: str) -> str | None:
    """Equal for edits that differ only in layout. None for a syntax error, which is too easy to catch."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.dump(ast.parse(text)) if file.endswith(".py") else text
    except SyntaxError:
        return None


def mutations(files: dict[str, str], script: str, count: int, random: Random) -> list[Edit]:
    pools: dict[str, list[Edit]] = defaultdict(list)
    for kind, node, new in script_mutants(files[script]):
        pools[kind].append(Edit(kind, script, splice(files[script], node, new)))
    pools["setting"] = [Edit("setting", "procedure.toml", text) for text in setting_mutants(files["procedure.toml"])]
    if "rules.csv" in files:
        pools["rule"] = [Edit("rule", "rules.csv", text) for text in rule_mutants(files["rules.csv"])]
    for pool in pools.values():
        random.shuffle(pool)

    # The kinds take turns, or edits of strings would crowd out the rest.
    turns = filter(None, itertools.chain.from_iterable(itertools.zip_longest(*pools.values())))
    seen = {None, *(essence(file, text) for file, text in files.items())}
    chosen: list[Edit] = []
    for edit in turns:
        if len(chosen) < count and (key := essence(edit.file, edit.text)) not in seen:
            seen.add(key)
            chosen.append(edit)
    return chosen
