"""The one printer: a model's conditions, trees, lets and output in any `Language`.

A target names the columns and spells a leaf. Its templates put what is printed here into functions,
and define the helpers that `Printer.used` lists.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from treegen.errors import TreegenError
from treegen.exporters.identifiers import make_identifiers, snake_case
from treegen.exporters.language import Language
from treegen.ir import Condition, Label, Model, Table, Tree
from treegen.ir.conditions import Connective
from treegen.ir.expressions import (
    Expression,
    Interpolate,
    Number,
    Read,
    Step,
    fold_expression,
    read,
)
from treegen.lower.formulas import expanded, formula_of, operation_of, steps_behind
from treegen.lower.leaf_text import answers_with_evidence, has_class_leaves, leaf_evidence
from treegen.lower.phrases import Comparison, MissingComparison, NumberComparison, spell
from treegen.lower.statements import Statement, subroutine_name, subroutines_of

LINE_WIDTH = 100
_BREAK = "\0"  # a space at which a long line may be broken; no name or category holds it

_SUM, _PRODUCT, _SIGNED, _CALL = range(4)  # how tightly a term binds
_INFIX = {
    "add": ("+", _SUM),
    "subtract": ("-", _SUM),
    "multiply": ("*", _PRODUCT),
    "divide": ("/", _PRODUCT),
}


class Function(NamedTuple):
    name: str
    body: str  # indented once
    tree: Tree


class PrintedTable(NamedTuple):
    name: str
    entries: list[tuple[list[str], str]]  # each combination of keys, and its number


class PrintedLet(NamedTuple):
    column: int
    place: str  # the column, as the target named it
    value: str  # in the model's precision
    table: PrintedTable | None  # the constant that the value reads


class Computation(NamedTuple):
    """A function of the raw scores: define each step in turn, and return the results."""

    steps: list[tuple[str, str]]  # a name and its value
    results: list[str]
    is_raw: bool  # true if the results are the raw scores as they stand


class _Term(NamedTuple):
    text: str
    binding: int = _CALL
    least: float = -math.inf  # no value is below it
    call: tuple[str, str] | None = None  # a variadic operation and its operands
    is_constant: bool = False

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


class Printer:
    def __init__(
        self,
        language: Language,
        model: Model,
        columns: Sequence[str],
        category: Callable[[int, int], str],
        array: Callable[[Sequence[float]], str] | None = None,
    ) -> None:
        """`columns` has the code for each column's value as it is compared, and
        `category(column, position)` for the value that it has for that category. `array` names
        a list of numbers that is defined elsewhere; without it the list is printed in place.
        """
        self.model = model
        # The spellings printed so far: operations, and fields of the language such as "look_up".
        self.used: set[str] = set()
        self._language, self._columns, self._category = language, columns, category
        self._array = array or self._array_literal

    def _array_literal(self, values: Sequence[float]) -> str:
        forms = self._language.arithmetic
        return forms.array.format(", ".join(map(forms.number, values)))

    def condition(self, condition: Condition) -> str:
        return self._condition(condition).replace(_BREAK, " ")

    def _condition(self, condition: Condition) -> str:
        forms = self._language.comparisons
        words: dict[Connective, str] = {"and": forms.both, "or": forms.either}
        return forms.rewrite(spell(self.model, condition, self._comparison, words))

    def _comparison(self, comparison: Comparison) -> str:
        forms, x = self._language.comparisons, self._columns[comparison.feature]
        kind = self.model.columns[comparison.feature].kind
        if isinstance(comparison, MissingComparison):
            if comparison.operator == "is missing":
                form, of_category = forms.is_missing, forms.category_is_missing
            else:
                form, of_category = forms.is_present, forms.category_is_present
            return (form if kind == "number" else of_category or form).format(x=x)
        if isinstance(comparison, NumberComparison):
            t = forms.threshold(float(comparison.number), self.model.precision)
            if comparison.operator == "!=":
                self.used.add("unequal")
            special = {"==": forms.equal, "!=": forms.unequal}.get(comparison.operator)
            return special.format(x=x, t=t) if special else f"{x} {comparison.operator} {t}"
        members = [self._category(comparison.feature, member) for member in comparison.members]
        if comparison.operator == "not in":
            self.used.add("is_none_of")
            form = forms.is_none_of
        elif len(members) > 1:
            self.used.add("is_one_of")
            form = forms.is_one_of
        elif members:
            form = (kind == "boolean" and forms.is_boolean) or forms.is_category
        else:
            return forms.false
        space = _BREAK if self._language.blocks.wraps_sets else " "
        return form.format(x=x, members=f",{space}".join(members))

    def function_name(self, tree_number: int, first_node: int = 0) -> str:
        name = subroutine_name(self.model, tree_number, first_node)
        return self._language.blocks.function_name(name)

    def functions(
        self,
        tree_number: int,
        leaves: Sequence[str],
        *,
        names_class: bool = False,
        comments: Sequence[str] | None = None,
    ) -> list[Function]:
        """A tree as if/else: its own function, then subroutines, which call only later ones.

        `leaves` has what each leaf returns. Its comment names the class, unless that does.
        `comments` has one for each node, in place of those.
        """
        blocks, tree = self._language.blocks, self.model.trees[tree_number]
        if comments is None:
            has_answers = has_class_leaves(self.model) and not names_class
            if has_answers:
                notes = answers_with_evidence(self.model, tree)
            else:
                notes = leaf_evidence(tree, self.model)
            comments = by_node(tree, notes)
        returns = map(blocks.return_.format, leaves)
        texts = [
            next(returns) if is_leaf else self._condition(tree.condition(node))
            for node, is_leaf in enumerate(tree.is_leaf.tolist())
        ]
        functions = []
        for node, statements in subroutines_of(tree, blocks.limits).items():
            lines = self._lines(tree_number, statements, texts, comments)
            body = "\n".join(_wrapped(text, depth + 1, blocks.indent) for depth, text in lines)
            functions.append(Function(self.function_name(tree_number, node), body, tree))
        return functions

    def comment(self, text: str) -> str:
        """For the end of a line; nothing if there is no text."""
        blocks = self._language.blocks
        return blocks.comment.format(blocks.comment_text(text)) if text else ""

    def _lines(
        self, tree_number: int, statements: list[Statement], texts: list[str], notes: Sequence[str]
    ) -> Iterator[tuple[int, str]]:
        blocks = self._language.blocks
        n_open, follows_else = 0, False

        def ends(down_to: int) -> list[tuple[int, str]]:
            depths = reversed(range(down_to, n_open))
            return [(depth, blocks.end) for depth in depths] if blocks.end else []

        for keyword, indent, node in statements:
            depth = indent - (follows_else and blocks.else_ is None)
            follows_else = keyword == "else"
            yield from ends(depth + (keyword in ("elif", "else")))
            n_open = depth + (keyword in ("if", "elif", "else"))
            if keyword == "return":
                yield depth, texts[node] + self.comment(notes[node])
            elif keyword == "call":
                call = blocks.call.format(self.function_name(tree_number, node))
                yield depth, blocks.return_.format(call)
            elif keyword != "else":
                form = blocks.if_ if keyword == "if" else blocks.elif_
                yield depth, form.format(texts[node]) + self.comment(notes[node])
            elif blocks.else_:
                yield depth, blocks.else_
        yield from ends(0)

    def lets(self) -> list[PrintedLet]:
        """Those that some test reads, in the order in which to compute them."""
        model, forms = self.model, self._language.arithmetic
        is_narrow = model.precision == "float32"
        operands = [forms.widened.format(x) if is_narrow else x for x in self._columns]
        printed = []
        for column in model.used_lets:
            number = column - len(model.features)
            definition, table = model.lets[number].value, None
            if isinstance(definition, Table):
                value, table = self._look_up(forms.table_name.format(number), definition)
            else:
                value = self.expression(definition, operands)
            value = forms.narrowed.format(value) if is_narrow else value
            printed.append(PrintedLet(column, self._columns[column], value, table))
        if is_narrow and printed:
            self.used.add("float32")
        return printed

    def _look_up(self, name: str, table: Table) -> tuple[str, PrintedTable]:
        forms, words = self._language.arithmetic, self._language.comparisons
        if forms.look_up is None:
            raise TreegenError(f"{self._language.name} has no way to look a value up in a table")
        self.used.add("look_up")
        if not all(isinstance(key, int) for key in table.keys):
            self.used.add("answer")
        keys = ", ".join(
            self._columns[key] if isinstance(key, int) else forms.answer.format(self.condition(key))
            for key in table.keys
        )
        answers = [forms.answer.format(word) for word in (words.false, words.true)]
        entries = [
            (
                [
                    self._category(key, at) if isinstance(key, int) else answers[at]
                    for key, at in zip(table.keys, combination, strict=True)
                ],
                forms.number(value),
            )
            for combination, value in table.entries
        ]
        value = forms.look_up.format(table=name, default=forms.number(table.default), keys=keys)
        return value, PrintedTable(name, entries)

    def outputs(self) -> Computation:
        """From the raw scores to the class probabilities, or a regression's values."""
        return self._computation(of_ranks=False)

    def ranks(self) -> Computation:
        """From the raw scores to a number for each class. The first largest is the label."""
        return self._computation(of_ranks=True)

    def _computation(self, *, of_ranks: bool) -> Computation:
        forms, n_scores = self._language.arithmetic, self.model.n_scores
        formula = formula_of(self.model)
        results = formula.ranks if of_ranks else formula.values
        wanted = (snake_case(name) for name, _ in formula.steps)
        names = make_identifiers(wanted, fallback="step", reserved=forms.reserved)
        known = [*map(forms.raw_score.format, range(n_scores)), *names]
        steps = [
            (names[number], self.expression(formula.steps[number][1], known))
            for number in steps_behind(formula, results, n_scores)
        ]
        is_raw = results == tuple(map(read, range(n_scores)))
        return Computation(steps, [self.expression(each, known) for each in results], is_raw)

    def expression(self, expression: Expression, known: Sequence[str]) -> str:
        """`known` has the code for each value that it may read. Brackets keep its order."""
        forms = self._language.arithmetic

        def of_step(step: Step, operands: list[_Term]) -> _Term:
            if isinstance(step, Read):
                return _Term(known[step.index])
            if isinstance(step, Number):
                text = forms.number(step.value)
                binding = _SIGNED if text[0] == "-" else _CALL
                return _Term(text, binding, step.value, is_constant=True)
            if isinstance(step, Interpolate):
                operands = [*operands, *(_Term(self._array(each)) for each in (step.xs, step.ys))]
            return self._applied(str(operation_of(step)), operands)

        spelled = {"add", "subtract", "multiply", "negate", *forms.operations}
        return fold_expression(expanded(expression, spelled, self._language.name), of_step).text

    def _applied(self, operation: str, operands: list[_Term]) -> _Term:
        forms, first, last = self._language.arithmetic, operands[0], operands[-1]
        is_safe_division = operation == "divide" and last.least > 0
        if operation in forms.operations and not is_safe_division:
            self.used.add(operation)
            texts, call = [each.text for each in operands], None
            if operation in forms.variadic:
                texts[0] = first.call[1] if first.call and first.call[0] == operation else texts[0]
                call = operation, ", ".join(texts)
            least = 0 if operation in ("exp", "abs") else -math.inf
            return _Term(forms.operations[operation].format(*texts), _CALL, least, call)
        if operation == "negate":
            return _Term("-" + first.within(_CALL), _SIGNED, is_constant=first.is_constant)
        sign, binding = _INFIX[operation]
        least = first.least + last.least if operation == "add" else -math.inf
        if forms.variable and first.is_constant and last.is_constant:
            self.used.add("variable")
            first = _Term(forms.variable.format(first.text))
        text = f"{first.within(binding)} {sign} {last.within(binding + 1)}"
        if forms.unfused and binding == _PRODUCT:
            return _Term(forms.unfused.format(text))
        return _Term(text, binding, least)


def by_node(tree: Tree, by_leaf: Sequence[str]) -> list[str]:
    """Each leaf's text at its node, and nothing at the splits."""
    texts = iter(by_leaf)
    return [next(texts) if is_leaf else "" for is_leaf in tree.is_leaf.tolist()]


def category_literals(model: Model, literal: Callable[[Label], str]) -> Callable[[int, int], str]:
    """A printer's `category`, where a column holds the category itself."""
    return lambda column, position: literal((model.columns[column].categories or ())[position])


def category_codes(model: Model, number: Callable[[float], str]) -> Callable[[int, int], str]:
    """A printer's `category`, where a column holds the category's code."""
    return lambda column, position: number(float(model.columns[column].codes[position]))


def listed(items: Sequence[str], brackets: str = "[]", depth: int = 0, indent: str = "    ") -> str:
    """A list on one line, or if it is long, on as many as it needs, each ending in a comma."""
    opening, closing = brackets[0], brackets[1]
    if sum(len(item) + 2 for item in items) <= LINE_WIDTH * 2 // 3:
        return opening + ", ".join(items) + closing
    margin = indent * (depth + 1)
    lines = filled([f"{item}," for item in items], margin, margin)
    return f"{opening}\n{lines}\n{indent * depth}{closing}"


def _wrapped(text: str, depth: int, indent: str) -> str:
    return filled(text.split(_BREAK), indent * depth, indent * (depth + 2))


def filled(words: Sequence[str], first_margin: str, margin: str, width: int = LINE_WIDTH) -> str:
    lines = [first_margin + words[0]]
    for word in words[1:]:
        if len(lines[-1]) + 1 + len(word) > width:
            lines.append(margin + word)
        else:
            lines[-1] += " " + word
    return "\n".join(lines)
