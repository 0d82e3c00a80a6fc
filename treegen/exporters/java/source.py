"""One public class for Java 11. The text is ASCII, so any encoding of javac's reads it alike."""

import json
import math
import re
from collections.abc import Sequence

from treegen.errors import TreegenError
from treegen.exporters.c_syntax import number_literal
from treegen.exporters.identifiers import camel_case, make_identifiers, upper_case
from treegen.exporters.language import Arithmetic, Blocks, Comparisons, Language, float_literal
from treegen.exporters.printer import listed
from treegen.exporters.program import Naming, Program, program_of
from treegen.exporters.rendering import render_template
from treegen.exporters.target import Rendered
from treegen.ir import Feature, Label, Model
from treegen.ir.features import kind_of
from treegen.ir.floats import Precision
from treegen.limits import MAX_JAVA_METHOD, check_limit
from treegen.lower.statements import FunctionLimits

_WORDS = """
    _ abstract assert boolean break byte case catch char class const continue default do double else
    enum extends false final finally float for goto if implements import instanceof int interface
    long native new null package private protected public return short static strictfp super switch
    synchronized this throw throws transient true try void volatile while
"""
_KEYWORDS = frozenset(_WORDS.split())
# What a class may not be called, and the classes that this one would hide.
_TYPES = """
    var yield record sealed permits java ArrayList Arrays Base64 Boolean ByteBuffer ByteOrder
    CharSequence Character Columns Double Enum Feature HashMap
    IllegalArgumentException Integer Iterator Kind List Locale Long Map Matcher Math Normalizer
    Number Object Pattern String System Temporal
"""
_IDENTIFIER = re.compile(r"[A-Za-z_$][\w$]*", re.ASCII)
_MOST_LISTED_TEXTS = 1_000  # each takes room in the one method that initialises the class
_TEXT_LINE = 80
_BYTES_IN_A_CONSTANT = 65_000


def _threshold(number: float, precision: Precision) -> str:
    if math.isinf(number):
        return f"Double.{'POSITIVE' if number > 0 else 'NEGATIVE'}_INFINITY"
    return number_literal(number, precision)


def _comment_text(text: str) -> str:
    """javac reads `\\u` even in a comment. Names come with their backslashes doubled."""
    return "".join(char if char.isascii() else json.dumps(char)[1:-1] for char in text)


JAVA = Language(
    "Java",
    Comparisons(
        threshold=_threshold,
        is_missing="Double.isNaN({x})",
        is_present="!Double.isNaN({x})",
        is_one_of="isOneOf({x}, {members})",
        is_none_of="isNoneOf({x}, {members})",
    ),
    Blocks(
        comment_text=_comment_text,
        comment=" // {}",
        function_name=camel_case,
        # HotSpot only interprets a method of more than 8,000 bytes.
        limits=FunctionLimits(nodes_of_a_whole_tree=512, nodes_of_a_subroutine=(16, 256)),
    ),
    Arithmetic(
        operations={
            **{name: f"Math.{name}({{0}})" for name in ("abs", "exp", "log", "log1p")},
            **{name: f"Math.{name}({{0}}, {{1}})" for name in ("min", "max")},
            "float32": "float32({0})",
            "step": "({0} > 0 ? 1.0 : 0.0)",
            "divide": "divide({0}, {1})",
            "interpolate": "interpolate({0}, {1}, {2})",
        },
        reserved=_KEYWORDS | {"raw"},
        widened="(double) {}",
        narrowed="(float) ({})",
        table_name="LET_TABLE_{}",
        look_up="lookUp({table}, {default}, {keys})",
        answer="({} ? 1 : 0)",
    ),
)


def render(model: Model, name: str, package: str | None = None) -> Rendered:
    for part in package.split(".") if package is not None else ():
        if not _IDENTIFIER.fullmatch(part) or part in _KEYWORDS:
            raise TreegenError(f"{package!r} is not a Java package, such as com.example.risk")
    class_name, reserved = name, _KEYWORDS | set(_TYPES.split())
    if not _IDENTIFIER.fullmatch(name) or name in reserved:
        (class_name,) = make_identifiers([name], fallback="Model", reserved=reserved)
    program = program_of(model, JAVA, Naming("java", upper_case, keywords=_KEYWORDS))
    _check_methods(program)
    used = set(model.used_features)
    features = [_described(each, is_read=n in used) for n, each in enumerate(model.features)]
    label_type = _label_type(model.classes or (0,))
    text = render_template(
        "java/class.java.j2",
        program=program,
        model=model,
        name=class_name,
        package=package,
        features=[
            [json.dumps(name), f"Kind.{kind}", *map(json.dumps, rest)]
            for name, kind, *rest in features
        ],
        feature_texts=[text for each in features for text in (*each[:2], len(each) - 2, *each[2:])],
        classes=[
            json.dumps(each) + "L" * (label_type[0] == "long") for each in model.classes or ()
        ],
        has_text=any(kind == "TEXT" for _, kind, *_ in features),
        is_packed=sum(map(len, features)) + model.n_outputs > _MOST_LISTED_TEXTS,
        label_type=label_type,
        arguments=_arguments,
        number=float_literal,
        listed=listed,
        constants_of=_constants_of,
        packed=_packed,
    )
    renamed = f"The class is {class_name}, so javac needs the file to be {class_name}.java."
    return Rendered(text.encode("ascii"), () if class_name == name else (renamed,))


def _described(feature: Feature, *, is_read: bool) -> list[str]:
    """Its name, its kind, and its categories if they are text or else their codes."""
    if not is_read:
        return [feature.name, "UNREAD"]
    texts = (each if isinstance(each, str) else str(int(each)) for each in feature.categories or ())
    return [feature.name, feature.kind.upper(), *texts]


def _check_methods(program: Program) -> None:
    fields = program.fields if program.lets else []
    methods = {"lets": [f"x.a = {field.value or 'row[0]'}" for field in fields]}
    for computation, what in ((program.outputs, "outputs"), (program.ranks, "label's rule")):
        if computation and not computation.is_raw:
            methods[what] = [*map(" = ".join, computation.steps), *computation.results]
    for what, lines in methods.items():
        size = sum(len(line) + 2 for line in lines)
        check_limit(size, MAX_JAVA_METHOD, f"the characters of the Java method for the {what}")


def _label_type(classes: Sequence[Label]) -> tuple[str, str]:
    """What `predict` returns, and its boxed type."""
    if kind_of(tuple(classes)) != "integer":
        return ("String", "String") if isinstance(classes[0], str) else ("boolean", "Boolean")
    is_long = any(abs(int(label)) >= 1 << 31 for label in classes)
    return ("long", "Long") if is_long else ("int", "Integer")


def _arguments(items: Sequence[str], depth: int) -> str:
    """Java allows no comma after the last."""
    return re.sub(r",\n *\)\Z", ")", listed(items, "()", depth))


def _packed(texts: Sequence[Label]) -> list[str]:
    """Lines of text in which each item ends in a NUL, which no name holds."""
    text = "".join(f"{each}\0" for each in texts)
    return [text[at : at + _TEXT_LINE] for at in range(0, len(text), _TEXT_LINE)]


def _constants_of(lines: Sequence[str]) -> str:
    """Arguments that join to the lines' text, each short enough for a class file."""
    parts, room = [], 0
    for line in map(json.dumps, lines):  # an escape is never shorter than its bytes
        if len(line) > room:
            parts.append(f",\n        {line}")
            room = _BYTES_IN_A_CONSTANT
        else:
            parts.append(f"\n        + {line}")
        room -= len(line)
    return "".join(parts)[1:]
