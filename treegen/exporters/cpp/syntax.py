"""A model's types, constants and names, as C++."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from treegen.exporters.c_syntax import RESERVED, number_literal, string_literal
from treegen.exporters.cpp.macros import is_macro
from treegen.exporters.identifiers import make_identifiers
from treegen.ir import Label, Model
from treegen.ir.features import kind_of
from treegen.lower.notation import bare_text

LINE_WIDTH = 116
_MAX_FEATURES_ON_STACK = 1024
_MOST_MEASURED_CHARACTERS = 20_000

# A namespace cannot share its name with anything global, and the standard headers bring in much
# of C and POSIX. These are the names among them that a file might plausibly have.
_GLOBALS = """
    abort abs access acct acos alarm alloca asin assert atan atof atoi basename brk cbrt ceil chdir
    clock clone close cos cosh crypt ctime daemon div drem dup erf exit exp exp2 fabs ffs finite
    floor fma fmax fmin fmod fork free gamma getenv hypot index j0 j1 jn kill labs lgamma link log
    log10 log2 logb main malloc modf nan nice open pause pipe posix pow printf puts raise rand
    random read remainder remove rename revoke rewind rindex rint round scalb select signal
    significand sin sinh size_t sleep sqrt std swab sync system tan tanh time timer_t timespec
    timeval timezone timex tm trunc truncate uint ulong unlink ushort wait write y0 y1 yn daylight
    environ
    BUFSIZ DOMAIN EDOM EOF ERANGE FILE HUGE INFINITY NAN NDEBUG NULL OVERFLOW UNDERFLOW
"""
_FREE_IN_CPP = ("complex", "imaginary", "noreturn", "pixel", "restrict", "sun", "vector")


def number_type(model: Model) -> str:
    return "float" if model.precision == "float32" else "double"


def label_type(model: Model) -> str:
    """What `predict` returns."""
    if model.classes is None:
        return "double" if model.n_outputs == 1 else "std::array<double, n_outputs>"
    kind = kind_of(model.classes)
    if kind == "integer":
        return "int" if all(abs(int(each)) < 2**31 for each in model.classes) else "std::int64_t"
    return "std::string" if kind == "text" else "bool"


def constant_label_type(model: Model) -> str:
    return "std::string_view" if kind_of(model.classes) == "text" else "Label"


def label_literal(label: Label) -> str:
    return text_literal(label) if isinstance(label, str) else bare_text(label)


def text_literal(text: str) -> str:
    """Visible characters of any script stay as they are. The header asserts that they are UTF-8."""
    if text.isascii():
        return string_literal(text)
    parts = (
        part if not part.isascii() and part.isprintable() else string_literal(part)[1:-1]
        for part in re.split(r"([^\0-\x7f])", text)
    )
    return f'"{"".join(parts)}"'


def view_literals(texts: Sequence[str]) -> list[str]:
    """Constant `string_view`s. clang would give up on measuring many, so those state their size."""
    if sum(map(len, texts)) <= _MOST_MEASURED_CHARACTERS:
        return list(map(text_literal, texts))
    return [f"{{{text_literal(text)}, {len(text.encode())}}}" for text in texts]


def row_type(model: Model) -> str:
    fits_stack = len(model.features) <= _MAX_FEATURES_ON_STACK
    return "std::array<double, n_features>" if fits_stack else "std::vector<double>"


def listed_numbers(values: Iterable[float]) -> str:
    return ", ".join(map(number_literal, values))


def braced_numbers(values: Iterable[float]) -> str:
    return "{" + listed_numbers(values) + "}"


def braced(items: Sequence[str]) -> str:
    """A list on one line, or if it is long, on as many as it needs."""
    if sum(len(item) + 2 for item in items) <= LINE_WIDTH // 2:
        return "{" + ", ".join(items) + "}"
    lines = [""]
    for item in items:
        if lines[-1] and len(lines[-1]) + len(item) + 2 > LINE_WIDTH:
            lines.append("")
        lines[-1] += f" {item},"
    return "{\n" + "\n".join(f"   {line}" for line in lines)[:-1] + "}"


def namespace_of(name: str) -> str:
    (identifier,) = make_identifiers([name], fallback="model")
    if identifier in RESERVED or identifier in _GLOBALS.split():
        return f"{identifier}_model"
    return "model" if identifier == "model_0" != name else identifier


def feature_identifiers(names: Iterable[str], *, reserved: Iterable[str] = ()) -> list[str]:
    """Each name itself if C++ takes it. A keyword or macro gains `_`, whatever its position."""
    names = list(names)
    barred = RESERVED.difference(_FREE_IN_CPP).union(reserved)
    own = {name for name in names if _is_identifier(name)}
    made = make_identifiers(names, fallback="feature", keeps=_is_letter)
    taken, identifiers = set(own), []
    for name, identifier in zip(names, made, strict=True):
        identifier = name if name in own else identifier
        if (
            identifier in barred
            or is_macro(identifier)
            or (name not in own and identifier in taken)
        ):
            identifier += "_"
            while identifier in taken:
                identifier += "_"
        taken.add(identifier)
        identifiers.append(identifier)
    return identifiers


def inner_identifiers(
    names: Iterable[str], *, fallback: str, reserved: Iterable[str] = ()
) -> list[str]:
    """For names that no caller writes. Capitals are lowered, since any header may define them."""
    lowered = [name.lower() if name.isascii() and name.isupper() else name for name in names]
    made = make_identifiers(
        lowered, fallback=fallback, reserved=[*RESERVED, *reserved], keeps=_is_letter
    )
    return [f"{name}_" if is_macro(name) else name for name in made]


def _is_identifier(name: str) -> bool:
    """The compiler's own names start with `__`, or with `_` and a capital."""
    is_spelt_so = name.isidentifier() and unicodedata.is_normalized("NFC", name)
    has_letters = all(char == "_" or _is_letter(char) for char in name)
    return is_spelt_so and has_letters and not re.match("_[_A-Z]", name)


def _is_letter(char: str) -> bool:
    """Whether g++ and clang take it in an identifier, whatever their version of Unicode."""
    is_old = unicodedata.ucd_3_2_0.category(char) in ("Lu", "Ll", "Lo", "Lm", "Mn", "Mc", "Nd")
    return (
        is_old and f"a{char}".isidentifier() and char != "\u01c3"
    )  # clang warns of its likeness to `!`
