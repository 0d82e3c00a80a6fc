"""What gofmt and go vet ask for, beyond the spellings that the printer takes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby

_TOKEN = re.compile(r"(\w\(|\(|\)|, | [-+*/] )")


def aligned(rows: Sequence[tuple[str, str, str]]) -> list[str]:
    """Lines of a name, what follows it and perhaps a comment. Adjacent comments line up."""
    width = max((len(name) for name, _, _ in rows), default=0)
    lines: list[str] = []
    for _, adjacent in groupby(rows, lambda row: bool(row[2])):
        run = list(adjacent)
        second = max(len(rest) for _, rest, _ in run)
        lines += (f"{name:{width}} {rest:{second}}{note}".rstrip() for name, rest, note in run)
    return lines


def vetted(condition: str) -> str:
    """go vet takes `a && a` and `x == 1 && x == 2` for slips, unless a call stands between."""
    parts = re.split(r"( && | \|\| )", condition)
    seen: list[set[str]] = [set()]  # in each pair of brackets that is open
    for position in range(0, len(parts), 2):
        part = parts[position]
        opened = len(part) - len(part.lstrip("("))
        closed = part.count(")") - part.count("(") + opened
        test = part[opened : len(part) - closed]
        subject = test.partition(" == ")[0]
        seen += (set() for _ in range(opened))
        if test in seen[-1] or (subject in seen[-1] and parts[position - 1] == " && "):
            parts[position] = f"again({test}){')' * closed}"
        seen[-1] |= {test, subject}
        del seen[len(seen) - closed :]
    return "".join(parts)


@dataclass
class _Brackets:
    is_call: bool
    around: int | None  # the brackets that hold these
    argument: int  # of those, in which these stand
    has_operator: list[bool] = field(default_factory=lambda: [False])  # by argument


def spaced(expression: str) -> str:
    """gofmt closes up an operator that stands in an operand or among several arguments.

    Each run of operators has one precedence here, since products are inside conversions.
    """
    tokens = _TOKEN.split(expression)
    brackets, inside = [_Brackets(True, None, 0)], 0
    operators = []
    for position in range(1, len(tokens), 2):
        token, current = tokens[position], brackets[inside]
        if token.endswith("("):
            brackets.append(_Brackets(token != "(", inside, len(current.has_operator) - 1))
            inside = len(brackets) - 1
        elif token == ")":
            inside = current.around or 0
        elif token == ", ":
            current.has_operator.append(False)
        else:
            current.has_operator[-1] = True
            operators.append((position, inside, len(current.has_operator)))
    depths = [1]
    for each in brackets[1:]:
        outer = each.around or 0
        depth = depths[outer] + brackets[outer].has_operator[each.argument]
        depths.append(depth + (len(each.has_operator) > 1) if each.is_call else max(depth - 1, 1))
    kept_apart = set()  # from `a - -b` on, which must not become `a--b`
    for position, *run in operators:
        if tokens[position] == " - " and tokens[position + 1].startswith("-"):
            kept_apart.add(tuple(run))
        if depths[run[0]] > 1 and tuple(run) not in kept_apart:
            tokens[position] = tokens[position].strip()
    return "".join(tokens)
