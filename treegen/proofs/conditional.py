"""Claims about the label or the values of every row that meets a condition."""

import math

import numpy as np

from treegen.ir import Condition, Member, Model, evaluate
from treegen.ir.conditions import tests_in
from treegen.ir.floats import Bools, Floats
from treegen.ir.requirements import LABEL, claim_holds, outcomes
from treegen.lower.notation import outcome_text
from treegen.proofs.hunt import Clock, Hunt
from treegen.proofs.outputs import estimates, failing_cases, output_of, surely_holds, ways_out
from treegen.proofs.scores import Rounding
from treegen.search.regions import conjuncts

_GREEDY_TRIES = 4


class ConditionalQuestion:
    def __init__(
        self, model: Model, when: Condition | None, claim: Condition, clock: Clock
    ) -> None:
        self._model, self._when, self._claim = model, when, claim
        self._hunt = Hunt(model, when, self.breaks, clock)
        first = tests_in(claim)[0]
        # What is bounded if the claim stays undecided: for a label, that class's probability.
        self._outcome = (
            LABEL + 1 + min(first.members, default=0)
            if isinstance(first, Member)
            else first.feature
        )
        self.subject = outcome_text(model, self._outcome)

    @property
    def is_vacuous(self) -> bool:
        return self._hunt.region is None

    def rows_of(self, rows: Floats) -> Floats:
        return rows

    def decide(self) -> None:
        model, hunt, claim = self._model, self._hunt, self._claim
        for tree in model.trees:
            hunt.add(None, tree)
        if not all(partition.cells for partition in hunt.partitions):
            return
        if len(model.trees) == 1:
            cells, changes, scores = hunt.partitions[0]
            raw = np.tile(model.base, (len(cells), 1))
            raw[:, scores] += changes
            found = evaluate.outputs(model, raw)
            if model.classes is not None:
                found = np.column_stack([evaluate.class_positions(model, raw), found])
            hunt.exhaust(cells[n] for n in np.flatnonzero(~claim_holds(claim, found)))
            return
        for term in conjuncts(claim, True):
            self._decide_for_an_ensemble(term)

    def _decide_for_an_ensemble(self, claim: Condition) -> None:
        model, hunt, reach = self._model, self._hunt, self._reach()
        if surely_holds(model, claim, reach[0][None], reach[1][None])[0]:
            return
        cases = failing_cases(model, claim, reach)
        for halves in cases[:_GREEDY_TRIES]:
            weights = sum((half.weights for half in halves), np.zeros(model.n_scores))
            hunt.try_region(hunt.greedy(weights / model.divisors))
        hunt.solve(
            Rounding([model]),
            cases,
            way_out=lambda rows: ways_out(model, claim, self._raw_scores(rows), reach),
        )

    def bounds(self) -> tuple[float, float] | None:
        model = self._model
        if len(self._hunt.partitions) < len(model.trees):
            return None
        low, high = self._reach()
        if model.n_scores == 1:
            low = np.maximum(low, -self._hunt.ceilings.get((-1.0,), math.inf))
            high = np.minimum(high, self._hunt.ceilings.get((1.0,), math.inf))
        least, most, _ = estimates(model, low[None], high[None]).values.interval
        own = output_of(model, self._outcome)
        return float(least[0, own]), float(most[0, own])

    def _reach(self) -> tuple[Floats, Floats]:
        low, high = self._hunt.reach(self._model.base)
        return low / self._model.divisors, high / self._model.divisors

    def _raw_scores(self, rows: Floats) -> Floats:
        return np.asarray(evaluate.raw_scores(self._model, evaluate.leaves(self._model, rows))[0])

    def breaks(self, rows: Floats) -> Bools:
        broken = ~claim_holds(self._claim, outcomes(self._model, rows))
        if self._when is None:
            return broken
        compared = evaluate.as_compared(self._model, rows)
        return broken & evaluate.holds(self._model, self._when, compared)
