"""A model's types and constants, as C++."""

from collections.abc import Iterable, Sequence

from treegen.exporters.c_syntax import number_literal, string_literal
from treegen.ir import Label, Model
from treegen.ir.features import kind_of

_LINE_WIDTH = 96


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
    return string_literal(label) if isinstance(label, str) else str(label).lower()


def listed_numbers(values: Iterable[float]) -> str:
    return ", ".join(map(number_literal, values))


def braced_numbers(values: Iterable[float]) -> str:
    return "{" + listed_numbers(values) + "}"


def braced(items: Sequence[str]) -> str:
    """A list on one line, or if it is long, on as many as it needs."""
    if sum(len(item) + 2 for item in items) <= _LINE_WIDTH // 2:
        return "{" + ", ".join(items) + "}"
    lines = [""]
    for item in items:
        if lines[-1] and len(lines[-1]) + len(item) + 2 > _LINE_WIDTH:
            lines.append("")
        lines[-1] += f" {item},"
    return "{\n" + "".join(f"   {line}\n" for line in lines) + "}"
