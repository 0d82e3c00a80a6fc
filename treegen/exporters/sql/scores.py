"""From the inputs to the answers: lets, sums of trees, outputs and the label."""

from collections import defaultdict
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from treegen.errors import TreegenError
from treegen.exporters.sql.arithmetic import Arithmetic, Term, column_term
from treegen.exporters.sql.cases import Cases, Printed
from treegen.exporters.sql.stages import Stages, indented
from treegen.ir import Label, Model, Table, evaluate
from treegen.ir.conditions import opposite
from treegen.lower.formulas import formula_of, steps_behind
from treegen.lower.leaf_text import leaf_evidence, raw_by_leaf

# DuckDB's time to plan `a + b + ...` grows faster than its length, and SQLite stops at 1,000.
_TREES_A_STAGE = (100, 400)  # the usual number, and the most
_WANTED_STAGES = 40


class Scorer:
    def __init__(self, model: Model, stages: Stages, columns: list[str]) -> None:
        """`columns` names the model's columns. The features are in the stages already."""
        self._model, self._stages, self._dialect = model, stages, stages.dialect
        self._cases, self._arithmetic = Cases(model, stages, columns), Arithmetic(stages)
        self._columns = columns
        self._define_lets()

    def _define_lets(self) -> None:
        model, arithmetic = self._model, self._arithmetic
        operands = list(map(column_term, self._columns))
        rounded = set[int]()
        for column in model.used_lets:
            let = model.lets[column - len(model.features)]
            if isinstance(let.value, Table):
                value = self._looked_up(let.value)
            else:
                for each in sorted(set(let.operands) - rounded) * (model.precision == "float32"):
                    narrow = arithmetic.apply("float32", operands[each])
                    operands[each] = arithmetic.atom(narrow, f"{model.columns[each].name}_float32")
                    rounded.add(each)
                value = arithmetic.expression(let.value, operands)
            operands[column] = arithmetic.stored(value, self._columns[column])

    def _looked_up(self, table: Table) -> Term:
        cases, number = self._cases, self._dialect.number
        categories = [self._columns[key] for key in table.keys if isinstance(key, int)]
        arms = [f"WHEN {column} IS NULL THEN NULL" for column in categories]
        reads = set(categories)
        for combination, value in table.entries:
            tests = []
            for key, at in zip(table.keys, combination, strict=True):
                if isinstance(key, int):
                    tests.append(f"{self._columns[key]} = {cases.category(key, at)}")
                else:
                    test = cases.condition(key if at else opposite(key))
                    tests.append(f"({test.text})")
                    reads |= test.reads
            arms.append(f"WHEN {' AND '.join(tests)} THEN {number(value)}")
        text = "\n  ".join(["CASE", *arms, f"ELSE {number(table.default)}"]) + "\nEND"
        return Term(text if arms else number(table.default), frozenset(reads))

    def answers_of_one_tree(self, *, is_for_reading: bool) -> list[Printed]:
        """Each answer is a CASE of its own, with the finished values at its leaves."""
        model, (tree,) = self._model, self._model.trees
        raw = raw_by_leaf(model)
        constant = self._arithmetic.constant
        by_leaf = [
            [constant(x).text if np.isnan(x) else self._dialect.number(x) for x in values]
            for values in evaluate.outputs(model, raw).T.tolist()
        ]
        if model.classes is not None:
            labels = list(map(self._label, model.classes))
            by_leaf.insert(0, [labels[n] for n in evaluate.class_positions(model, raw).tolist()])
        notes = leaf_evidence(tree, model) if is_for_reading else ()
        first = self._cases.tree(tree, by_leaf[0], notes)
        cases = [first, *(self._cases.tree(tree, values) for values in by_leaf[1:])]
        return [x._replace(text=self._dialect.around_trees.format(x.text)) for x in cases]

    def raw_scores(self, names: list[str]) -> list[Term]:
        """The trees' leaves, added in the model's order, as columns of these names."""
        model, arithmetic = self._model, self._arithmetic
        parts = [
            (tree.first_score + n, number, values)
            for number, tree in enumerate(model.trees)
            for n, values in enumerate(tree.leaves.scores.T)
        ]
        totals = [arithmetic.constant(base) for base in model.base]
        per_stage = int(np.clip(len(parts) // _WANTED_STAGES + 1, *_TREES_A_STAGE))
        per_stage = len(parts) if self._dialect.ordered_sum else per_stage
        for stage, start in enumerate(range(0, len(parts), per_stage), self._stages.last + 1):
            by_score = defaultdict(list)
            for score, number, values in parts[start : start + per_stage]:
                by_score[score].append(self._tree_term(number, values.tolist(), stage))
            for score, terms in by_score.items():
                totals[score] = self._sum(arithmetic.atom(totals[score], "subtotal"), terms)
                if start + per_stage < len(parts):
                    totals[score] = arithmetic.atom(totals[score], "subtotal")
        means = (
            total
            if divisor == 1
            else arithmetic.apply("divide", total, arithmetic.constant(divisor))
            for total, divisor in zip(totals, map(float, model.divisors), strict=True)
        )
        return list(map(arithmetic.stored, means, names))

    def _tree_term(self, number: int, values: list[float], stage: int) -> Term:
        tree, sizes = self._model.trees[number], [abs(x) for x in values if x] or [1.0]
        text, reads, _ = self._cases.tree(tree, list(map(self._dialect.number, values)))
        if not self._dialect.ordered_sum:
            text = self._stages.define(self._stages.new_name(f"tree_{number}"), text, reads, stage)
            reads = frozenset([text])
        return Term(text, reads, smallest=min(sizes), largest=max(sizes))

    def _sum(self, base: Term, terms: list[Term]) -> Term:
        texts = [term.text for term in terms]
        if form := self._dialect.ordered_sum:
            text = form.format(terms=indented(",\n".join(texts)), base=base.text)
            text = self._dialect.around_trees.format(text)
        else:
            lines = (" + ".join(texts[n : n + 6]) for n in range(0, len(texts), 6))
            text = "\n  + ".join([base.text, *lines])
        largest = base.largest + sum(term.largest for term in terms)
        if not largest < 1e308:
            raise TreegenError("the leaves may add up to 1e308 or more, which SQL cannot bear")
        # Each term is a multiple of the last place of the smallest leaf, and so is their sum.
        smallest = min(base.smallest, max(min(term.smallest for term in terms) * 2**-54, 5e-324))
        smallest = smallest if base.constant is None else max(smallest * 2**-54, 5e-324)
        reads = base.reads.union(*(term.reads for term in terms))
        total = Term(text, reads, smallest=smallest, largest=largest * (1 + 1e-9)).as_sum()
        return replace(total, may_be_infinite=False, may_be_null=False)

    def answers(self, raw: list[Term]) -> list[Printed]:
        formula, arithmetic = formula_of(self._model), self._arithmetic
        needed = set(steps_behind(formula, [*formula.values, *formula.ranks], len(raw)))
        known = list(raw)
        for number, (name, expression) in enumerate(formula.steps):
            step = arithmetic.expression(expression, known) if number in needed else Term("")
            known.append(arithmetic.atom(step, name))
        answers = [arithmetic.expression(each, known) for each in formula.values]
        if self._model.classes is not None:
            ranks = [
                arithmetic.atom(arithmetic.expression(x, known), "rank") for x in formula.ranks
            ]
            answers.insert(0, self._first_largest(ranks))
        return [Printed(each.text, each.reads) for each in answers]

    def _first_largest(self, ranks: list[Term]) -> Term:
        """As in `numpy.argmax`, a missing rank is larger than any other."""
        labels = list(map(self._label, self._model.classes or ()))
        if len(labels) == 1:
            return Term(labels[0])
        pairs = list(zip(ranks, labels, strict=True))
        arms = [f"WHEN {x.text} IS NULL THEN {label}" for x, label in pairs if x.may_be_null]
        top = ranks[-1]
        if len(ranks) > 2:
            present = (replace(rank, may_be_null=False) for rank in ranks)
            top = reduce(partial(self._arithmetic.apply, "max"), present)
            top = self._arithmetic.atom(top, "top_rank")
        arms += (f"WHEN {rank.text} >= {top.text} THEN {label}" for rank, label in pairs[:-1])
        text = "\n  ".join(["CASE", *arms, f"ELSE {labels[-1]}"]) + "\nEND"
        return Term(text, top.reads.union(*(rank.reads for rank in ranks)))

    def _label(self, label: Label) -> str:
        return self._dialect.text(label) if isinstance(label, str) else str(label).upper()
