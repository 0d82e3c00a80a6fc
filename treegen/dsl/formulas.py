"""The `score`, `value`, `output` and `rank` statements -> a model's sums and its formula."""

from collections.abc import Sequence
from functools import partial

from treegen.dsl.expressions import read_expression
from treegen.dsl.header import Header, Outputs, Stated
from treegen.dsl.problems import Errors, Place
from treegen.dsl.statements import ENSEMBLE_WORDS, FORMULA_WORDS, Statement
from treegen.dsl.syntax import Reference, Score, TreeStart
from treegen.dsl.values import Choices, finite_at, unquoted_name
from treegen.ir import Formula, Sum
from treegen.ir.expressions import Expression
from treegen.limits import MAX_FORMULA_SCORES
from treegen.lower.notation import name_text, output_texts


class FormulaReader:
    def __init__(self, header: Header, outputs: Outputs, errors: Errors) -> None:
        self._header, self._outputs, self._errors = header, outputs, errors
        self._n_outputs = len(outputs.classes or outputs.targets)
        self._scores = header.stated["score"]
        self._firsts = [0]  # of each sum's raw scores, and then the number of them all
        self._is_keyed: list[bool] = []
        self.sums = tuple(self._sum(each.statement) for each in self._scores)
        named = [*self._scores, *header.stated["value"]]
        names = [name_text(unquoted_name(each.statement.tokens[1])) for each in named]
        self._names = Choices(names, "a score or a value")
        self._score_names = Choices(names[: len(self._scores)], "a score")

    def _report(self, statement: Statement, token: int, message: str) -> None:
        self._errors.add(statement.place(token), message)

    def _sum(self, statement: Statement) -> Sum:
        score, tokens = statement.syntax, statement.tokens
        width = self._n_outputs if isinstance(score, Score) and score.each else 1
        self._is_keyed.append(isinstance(score, Score) and score.each is not None)
        self._firsts.append(self._firsts[-1] + width)
        if self._firsts[-1] > MAX_FORMULA_SCORES:
            message = f"the scores are past treegen's limit of {MAX_FORMULA_SCORES:,}"
            self._errors.stop(Place(statement.line), message)
        if not isinstance(score, Score):
            return Sum((0.0,))
        if tokens[3] not in ("sum", "mean"):
            self._report(statement, 3, "a score is the `sum` or the `mean` of its trees")
        noun = "class" if self._outputs.classes else "target"
        if score.each is not None and tokens[score.each] != noun:
            self._report(statement, score.each, f"write `for each {noun}`")
        base = self._base(statement, score, width)
        if tokens[3] == "mean" and any(base):
            self._report(statement, 3, "a mean has no base: write `sum`, or remove the `from`")
        return Sum(base, tokens[3] == "mean", unquoted_name(tokens[1]))

    def _base(self, statement: Statement, score: Score, width: int) -> tuple[float, ...]:
        if isinstance(score.base, int):
            return (finite_at(statement, score.base, self._errors) or 0.0,) * width
        if score.base and score.each is None:
            self._report(statement, score.base[0][0] - 1, "this score is one number: write one")
        given = self._outputs.choices.amounts(statement, score.base or (), self._errors)
        return tuple(given.get(position, 0.0) for position in range(width))

    def place_of(self, statement: Statement, start: TreeStart) -> tuple[int, bool] | None:
        """The first raw score that a tree adds to, and whether it adds to that one alone."""
        if start.output is None:
            if len(self.sums) == 1:
                return 0, not self._is_keyed[0]
            if self.sums:
                example = f"`tree for {name_text(self.sums[0].name)}:`"
                self._report(statement, 0, f"say which score this tree adds to, as in {example}")
            return None
        number = self._score_names.find(statement, start.output, self._errors)
        if number is None:
            return None
        if start.key is None:
            return self._firsts[number], not self._is_keyed[number]
        position = self._raw_score(statement, number, Reference(start.output, start.key))
        return None if position is None else (position, True)

    def _raw_score(self, statement: Statement, number: int, reference: Reference) -> int | None:
        name = statement.tokens[reference.name]
        if not self._is_keyed[number] and reference.key is None:
            return self._firsts[number]
        if not self._is_keyed[number]:
            self._report(statement, reference.name, f"{name} is one number: remove the brackets")
        elif reference.key is None:
            example = f"{name}[{output_texts(self._outputs.targets, self._outputs.classes)[0]}]"
            self._report(statement, reference.name, f"say which of its numbers, as in {example}")
        elif (at := self._outputs.choices.find(statement, reference.key, self._errors)) is not None:
            return self._firsts[number] + at
        return None

    def _operand(self, statement: Statement, n_values: int, reference: Reference) -> int | None:
        number = self._names.find(statement, reference.name, self._errors)
        if number is None:
            return None
        value, name = number - len(self.sums), statement.tokens[reference.name]
        if value < 0:
            return self._raw_score(statement, number, reference)
        if value >= n_values:
            self._report(statement, reference.name, f"{name} must be defined above this line")
        elif reference.key is not None:
            self._report(statement, reference.name, f"{name} is one number: remove the brackets")
        else:
            return self._firsts[-1] + value
        return None

    def _expression(self, stated: Stated, n_values: int) -> Expression:
        if stated.is_broken:
            return ()
        position_of = partial(self._operand, stated.statement, n_values)
        return read_expression(stated.statement, position_of, self._errors) or ()

    def formula(self) -> Formula:
        """It is whole only if no error was reported."""
        stated = self._header.stated
        first = next(each.statement for word in FORMULA_WORDS for each in stated[word])
        for word in ENSEMBLE_WORDS:
            if setting := self._header.settings.get(word):
                message = f"the `score` and `output` lines take the place of `{word}`: remove it"
                self._report(setting, 0, message)
        if not self._scores:
            self._report(first, 0, "this needs a score to work on: add `score NAME: sum` above")
            return Formula((), ())
        steps = tuple(
            (unquoted_name(each.statement.tokens[1]), self._expression(each, number))
            for number, each in enumerate(stated["value"])
        )
        values = self._by_output("output", stated["output"], first, len(steps))
        if stated["rank"] and not self._outputs.classes:
            self._report(stated["rank"][0].statement, 0, "only classes have ranks: remove this")
        elif stated["rank"]:
            return Formula(
                steps, values, self._by_output("rank", stated["rank"], first, len(steps))
            )
        return Formula(steps, values)

    def _by_output(
        self, keyword: str, lines: Sequence[Stated], first: Statement, n_values: int
    ) -> tuple[Expression, ...]:
        texts = output_texts(self._outputs.targets, self._outputs.classes)
        found: dict[int | None, Expression] = {}
        for each in lines:
            statement, choices = each.statement, self._outputs.choices
            position = None if each.is_broken else choices.find(statement, 1, self._errors)
            if position is not None:
                self._header.keep_comment((keyword, texts[position]), each.comment)
                if position in found:
                    self._report(statement, 1, f"there is already such an `{keyword}`: keep one")
            found[position] = self._expression(each, n_values)
        lacking = [text for position, text in enumerate(texts) if position not in found]
        if lacking and None not in found:
            message = f"{lacking[0]} has no {keyword}: add `{keyword} {lacking[0]} = ...`"
            self._report(lines[-1].statement if lines else first, 0, message)
        return tuple(found.get(position, ()) for position in range(len(texts)))
