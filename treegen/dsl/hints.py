"""Says what is wrong with a statement that does not parse, and how to fix it."""

import unicodedata

from treegen.dsl.grammar import END, UNKNOWN, expected_at, is_name, kind_of
from treegen.dsl.problems import Place
from treegen.dsl.statements import (
    BLOCK_WORDS,
    BRACKET_STEPS,
    ENSEMBLE_WORDS,
    FORMAT_2_WORDS,
    HEADER_WORDS,
    Statement,
)
from treegen.errors import closest
from treegen.lower.notation import RESERVED_WORDS, name_text

_KEYWORDS = (*BLOCK_WORDS, *HEADER_WORDS, *ENSEMBLE_WORDS, "tree", *FORMAT_2_WORDS)
_LOOKALIKES = {
    **dict.fromkeys("“”„‟«»‘’‚「」『』″", '"'),
    **dict.fromkeys("−–—‐‑", "-"),
    **{"≤": "<=", "≥": ">=", "≠": "!=", "、": ",", "。": ".", "【": "{", "】": "}"},
}
_FOREIGN = {"&": "and", "|": "or", "[": "{", "]": "}", "(": "{", "then": ":"}
_NO_VALUE = {"none", "null", "nan", "na", "missing"}
_RELATIONS = ("<", "<=", ">", ">=", "==", "!=")
_OPERATORS = (*_RELATIONS, "in", "is", "not")
_EXAMPLES = {
    "cost": 'cost "bad" predicted as "good": 5',
    "score": "score margin: sum from 0.5",
    "output": 'output "yes" = sigmoid(margin)',
    "require": 'require age < 18 implies decision == "refuse"',
    "read_as_missing": 'read_as_missing {"-999", "n/a"}',
}
_DESCRIPTIONS = {
    "NAME": "a name",
    "NUMBER": "a number",
    "STRING": "text in double quotes",
    END: "the end of the line",
}


def intended_keyword(statement: Statement) -> str:
    """What a broken statement was most likely meant to be; empty if nothing is close."""
    if statement.tokens[:2] == ["else", "if"]:
        return "elif"
    if "return" in statement.tokens[1:]:  # two statements on one line
        return ""
    return closest(bare_word(statement.tokens[0]), _KEYWORDS) or ""


def bare_word(token: str) -> str:
    """A keyword or name without quotes, or the odd punctuation that has run into it."""
    return token.strip('"`').partition("：")[0].strip()


def diagnose(statement: Statement, at: int) -> tuple[Place, str]:
    """`at` is the first token that does not fit."""
    tokens = statement.tokens
    expected = expected_at(tokens, at)
    place = statement.place(at)
    if at < len(tokens) and kind_of(tokens[at]) == UNKNOWN and not tokens[at].isascii():
        for offset, char in enumerate(tokens[at]):
            if message := _about_character(char, tokens[at], offset):
                return Place(place.line, (place.column or 1) + offset), message
    if tokens[at:] in ([], [":"]) and (opener := _unclosed(tokens)) is not None:
        closer = ")" if tokens[opener] == "(" else "}"
        if closer in expected:
            return statement.place(opener), f"this bracket is never closed: add `{closer}`"
    if at == len(tokens):
        if expected == {"else"}:
            return place, "a table ends with its number for all other values: add `else 0`"
        return place, f"the line ends too soon: add {_listed(expected)}{_example(tokens)}"
    return place, (
        _about_quotes(tokens[at])
        or _about_statement(statement, at, expected)
        or _about_arithmetic(tokens, at, expected)
        or _about_operator(tokens, at, expected)
        or _about_operand(tokens, at, expected)
        or f"{tokens[at]} does not belong here: expected {_listed(expected)}{_example(tokens)}"
    )


def _example(tokens: list[str]) -> str:
    return f", as in `{_EXAMPLES[tokens[0]]}`" if tokens[0] in _EXAMPLES else ""


def _kind(token: str) -> str:
    """A keyword that is out of place was most likely meant as a name."""
    return "NAME" if is_name(token) and token[0] != "`" else kind_of(token)


def _about_arithmetic(tokens: list[str], at: int, expected: frozenset[str]) -> str | None:
    found, before = tokens[at], tokens[at - 1]
    if "==" in expected and tokens[0] != "let" and (found in ("+", "*", "/") or found[0] == "-"):
        return (
            "a test has no arithmetic: write `let NAME = ...` above the tree, and test that. "
            "A name with signs in it stands in backticks"
        )
    if "=" in expected and (found in (":", "==") or is_name(found)):
        return "write `=` here; a name with spaces or signs stands in backticks"
    if (before, found) == ("*", "*") or ("*" in expected and found == "^"):
        return "there are no powers: multiply, as in `x * x`"
    if "*" in expected and (found in _RELATIONS or found in ("if", "is", "in")):
        return "arithmetic has no tests: use a table, as in `table (x > 1) {true: 1} else 0`"
    if "*" in expected and (is_name(found) or found == "(" or kind_of(found) == "NUMBER"):
        return "put one of + - * / before this; a name with spaces stands in backticks"
    if "implies" in expected and found in ("then", "=", "-", ",", ":"):
        return "write `implies` between the condition and the claim"
    return None


def _about_character(char: str, token: str, offset: int) -> str | None:
    if token[0] in '"`':  # never closed: only what was meant to close it matters
        if _LOOKALIKES.get(char) != '"' and char != "＂":
            return None
    elif char.isascii() or (char if offset == 0 else "_" + char).isidentifier():
        return None
    name = unicodedata.name(char, f"U+{ord(char):04X}").lower()
    plain = _LOOKALIKES.get(char) or unicodedata.normalize("NFKC", char)
    if char.isspace():
        return f"this is no plain space ({name}): type an ordinary space"
    if not char.isprintable():
        return f"this is an invisible character ({name}): delete it"
    if plain == '"':
        return f'{char} is a curly or full-width quote: type the straight quote " instead'
    if plain.isascii():
        return f"{char} is a {name.replace('fullwidth', 'full-width')}: type {plain} instead"
    return f"{char} cannot stand here: put a name that has it in backticks, and text in quotes"


def _unclosed(tokens: list[str]) -> int | None:
    opened: list[int] = []
    for position, token in enumerate(tokens):
        if token in BRACKET_STEPS:
            opened[-1:] = [*opened[-1:], position] if BRACKET_STEPS[token] > 0 else []
    return opened[-1] if opened else None


def _about_quotes(token: str) -> str | None:
    if token == "'":
        return 'text stands in double quotes: write "..." instead'
    if token[0] in '"`' and kind_of(token) == UNKNOWN:
        return f"this quote is never closed: add the second {token[0]}"
    return None


def _about_statement(statement: Statement, at: int, expected: frozenset[str]) -> str | None:
    tokens = statement.tokens
    if tokens[at] in ("/", ";") and (at == 0 or END in expected):
        return "a comment starts with #, and a statement needs no end mark"
    if at == 0:
        if keyword := closest(bare_word(tokens[0]), _KEYWORDS):
            return f"{tokens[0]} starts no statement. Did you mean `{keyword}`?"
        if tokens[0] in ("and", "or"):
            return "to go on over several lines, put the whole condition in parentheses"
        if tokens[1:2] == ["="]:
            return "to give a name to a number, begin with `let`"
        return f"{tokens[0]} starts no statement: begin with one of {', '.join(_KEYWORDS)}"
    if tokens[0] == "else" and at == 1:
        return "`else` takes no condition: write `else:`, or `elif` for another test"
    if tokens[at - 1] == ":" and tokens[at] in BLOCK_WORDS:
        return f"one statement a line: move this `{tokens[at]}` to the next line, and indent it"
    if "number" in expected:
        return 'write `number`, or list the categories, as in {"a", "b"}'
    return None


def _about_operator(tokens: list[str], at: int, expected: frozenset[str]) -> str | None:
    found, pair = tokens[at], "".join(tokens[at : at + 2])
    if found == "=" and "==" in expected:
        meant = {"=<": "<=", "=>": ">="}.get(pair, "==")
        return f"`{pair if meant != '==' else found}` is not a comparison: write `{meant}`"
    if found in ("=", ">") and tokens[at - 1] in ("<", ">", "==", "!="):
        meant = {"<>": "!=", "<=": "<=", ">=": ">="}.get(tokens[at - 1] + found, tokens[at - 1])
        return f"this is not a comparison: write `{meant}`"
    meant = _FOREIGN.get(found, found.lower())
    if meant in expected and meant != found:
        return f"write `{meant}` instead of `{pair if pair in ('&&', '||') else found}`"
    if found == "not" and "NAME" in expected:
        return "there is no `not` before a test: turn the test round, with !=, >, `not in` ..."
    if "and" in expected and found in _RELATIONS:
        return "comparisons do not chain: write `x > 1 and x < 5`"
    if "missing" in expected:
        return "`is` goes with `missing`: write `is missing`, `is not missing`, or compare with =="
    return None


def _about_operand(tokens: list[str], at: int, expected: frozenset[str]) -> str | None:
    found, kind, before = tokens[at], _kind(tokens[at]), tokens[at - 1]
    after = "".join(tokens[at + 1 : at + 2])
    if "NAME" in expected:
        if before in ("and", "or") and kind in ("STRING", "NUMBER") and after not in _OPERATORS:
            return f"each side of `{before}` is a whole test: name the feature again"
        if kind == "STRING":
            return f"a name stands bare or in backticks: write {name_text(found[1:-1])}"
        if found in RESERVED_WORDS and after in (":", *_OPERATORS):
            return f"`{found}` is a reserved word: as a name, write it in backticks"
        if kind == "NUMBER" and "(" in expected:
            return "a test starts with the feature: write `x > 1`, not `1 < x`"
    elif "STRING" in expected and (kind == "NAME" or found == "missing"):
        if found.lower() in _NO_VALUE and tokens[0] != "return":
            return f'to test for a missing value write `is missing`; for text write "{found}"'
        if found.lower() in ("true", "false"):
            return f'write {found.lower()} for the boolean, or "{found}" for text'
        if before[0] in "<>":
            return f"a feature is compared with a number, never with a name: replace {found}"
        return f'text stands in double quotes: write "{found}", or a number'
    elif (
        _kind(before) == "NAME"
        and tokens[0] not in _EXAMPLES
        and (kind in ("NAME", "NUMBER") or found in "-./")
    ):
        if tokens[0] in ("feature", "target") or "==" in expected:
            return f"expected {_listed(expected)}; a name with spaces or signs stands in backticks"
    elif kind_of(before) == "NUMBER" and (found in ",%" or kind in ("NAME", "NUMBER")):
        return f"expected {_listed(expected)}; write a number plainly, as in 10000.5"
    return None


def _listed(kinds: frozenset[str]) -> str:
    shown = sorted(kinds - {"QUOTED_NAME", "BOOLEAN"})
    *others, last = [_DESCRIPTIONS.get(kind, f"`{kind}`") for kind in shown]
    return f"{', '.join(others)} or {last}" if others else last
