"""Model -> the statements above its trees."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count

from treegen.dsl.statements import FORMAT_2_WORDS
from treegen.dsl.syntax import INDENT
from treegen.ir import Formula, Label, Let, Link, Model, Sum, Table
from treegen.ir.comments import HeaderKey
from treegen.ir.floats import format_number
from treegen.lower.notation import (
    expression_text,
    label_text,
    let_text,
    name_text,
    output_texts,
    requirement_text,
)

Section = list[tuple[HeaderKey, str]]  # each statement, after the key of its comment

_LINE_WIDTH = 100


def header_sections(model: Model) -> list[Section]:
    outputs = output_texts(model.targets, model.classes)
    columns = [_declaration("feature", each.name, each.categories) for each in model.features]
    columns += [_declaration("target", name, model.classes) for name in model.targets]
    columns += [*_settings(_training_rules(model, outputs)), *_costs(model)]
    rules = [(("let", let.name), _let(model, let)) for let in model.lets]
    rules += [
        (("require", str(number)), f"require {requirement_text(model, requirement)}")
        for number, requirement in enumerate(model.requirements)
    ]
    if isinstance(model.output, Link):
        ensemble = _settings(_ensemble_rules(model, model.output, outputs))
    else:
        ensemble = list(_formula(model, model.output, outputs))
    is_new = any(word in FORMAT_2_WORDS for (word, _), _ in (*columns, *rules, *ensemble))
    preamble = _settings([f"format {2 if is_new else 1}", f"precision {model.precision}"])
    return list(filter(None, [preamble, columns, rules, ensemble]))


def _settings(statements: Iterable[str]) -> Section:
    return [((statement.partition(" ")[0], ""), statement) for statement in statements]


def _declaration(keyword: str, name: str, labels: Sequence[Label] | None) -> tuple[HeaderKey, str]:
    kind = "number" if labels is None else _labels(labels)
    return (keyword, name), f"{keyword} {name_text(name)}: {kind}"


def _labels(labels: Sequence[Label]) -> str:
    return f"{{{', '.join(map(label_text, labels))}}}"


def _training_rules(model: Model, outputs: Sequence[str]) -> Iterator[str]:
    if model.na is not None:
        yield f"read_as_missing {_labels(model.na)}"
    if model.row_weight:
        yield f"row_weight {name_text(model.row_weight)}"
    if model.class_factors:
        yield f"class_weight {amounts_text(zip(outputs, model.class_factors, strict=True))}"


def cost_subject(truth: Label, predicted: Label) -> str:
    return f"{label_text(truth)} predicted as {label_text(predicted)}"


def _costs(model: Model) -> Iterator[tuple[HeaderKey, str]]:
    for pair, cost in model.costs.items():
        yield ("cost", cost_subject(*pair)), f"cost {cost_subject(*pair)}: {format_number(cost)}"


def _let(model: Model, let: Let) -> str:
    start, table = f"let {name_text(let.name)} = {let_text(model, let)}", let.value
    if not isinstance(table, Table):
        return start
    keys = table.keys
    spellings = [
        (model.columns[key].categories or ()) if isinstance(key, int) else (False, True)
        for key in keys
    ]
    entries = []
    for combination, number in table.entries:
        pairs = zip(spellings, combination, strict=True)
        labels = ", ".join(label_text(choices[position]) for choices, position in pairs)
        entries.append(f"{labels if len(keys) == 1 else f'({labels})'}: {format_number(number)}")
    opening = f"{start} {{"
    closing = f"}} else {format_number(table.default)}"
    if len(line := opening + ", ".join(entries) + closing) <= _LINE_WIDTH or not entries:
        return line
    return "\n".join([opening, *(f"{INDENT}{entry}," for entry in entries), closing])


def _ensemble_rules(model: Model, link: Link, outputs: Sequence[str]) -> Iterator[str]:
    if model.is_average or len(model.trees) > 1:
        yield f"combine {'mean' if model.is_average else 'sum'}"
    if any(model.base):
        yield f"base {scores_text(outputs, model.base)}"
    if link.scale != 1:
        yield f"scale {format_number(link.scale)}"
    if link.name != "identity":
        yield f"link {link.name}"
    if link.cutoff is not None:
        yield f"cutoff {format_number(link.cutoff)}"


def _formula(
    model: Model, formula: Formula, outputs: Sequence[str]
) -> Iterator[tuple[HeaderKey, str]]:
    for name, each in zip(_sum_names(model, formula), model.sums, strict=True):
        statement = f"score {name_text(name)}: {'mean' if each.average else 'sum'}"
        if _is_keyed(model, each):
            statement += f" for each {'class' if model.classes else 'target'}"
        if any(each.base):
            statement += f" from {scores_text(outputs, each.base)}"
        yield ("score", name), statement
    known = [score for _, score in score_texts(model, formula)]
    known += [name_text(name) for name, _ in formula.steps]
    for name, step in formula.steps:
        yield (
            ("value", name),
            f"value {name_text(name)} = {expression_text(step, known.__getitem__)}",
        )
    for keyword, expressions in (("output", formula.values), ("rank", formula.ranks)):
        for output, expression in zip(outputs, expressions, strict=False):
            text = expression_text(expression, known.__getitem__)
            yield (keyword, output), f"{keyword} {output} = {text}"


def _is_keyed(model: Model, each: Sum) -> bool:
    return each.width > 1 or len(model.classes or ()) == 1


def _sum_names(model: Model, formula: Formula) -> list[str]:
    """Each keeps its own, if it has one that nothing else has taken."""
    taken = {"", *(name for name, _ in formula.steps)}
    spare = (f"raw_{number}" for number in count(1))
    names = []
    for each in model.sums:
        name = each.name or "raw" * (len(model.sums) == 1)
        while name in taken:
            name = next(spare)
        taken.add(name)
        names.append(name)
    return names


def score_texts(model: Model, formula: Formula) -> list[tuple[str, str]]:
    """By raw score: how the text refers to its sum, and to the score itself."""
    keys = [f"[{output}]" for output in output_texts(model.targets, model.classes)]
    return [
        (name, name + key)
        for name, each in zip(map(name_text, _sum_names(model, formula)), model.sums, strict=True)
        for key in (keys if _is_keyed(model, each) else [""])
    ]


def scores_text(outputs: Sequence[str], scores: Sequence[float]) -> str:
    if len(scores) == 1:
        return format_number(scores[0])
    return amounts_text(zip(outputs, scores, strict=True))


def amounts_text(amounts: Iterable[tuple[str, float]]) -> str:
    return "{" + ", ".join(f"{key}: {format_number(amount)}" for key, amount in amounts) + "}"
