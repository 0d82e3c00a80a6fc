"""The criteria, in a form that a search can update one case at a time.

A set of cases has a *sum* in each *slot*: its weight in each class, or in one slot the sum of its
residuals. Its *purity* comes from one *term* for each sum, and is minus its weight times its
impurity, up to an amount that no split changes. So a split's gain, times the node's weight, is its
branches' purity less the node's.
"""

import math

from treegen.ir.floats import Floats
from treegen.learn.kernels.records import Cases, Rules
from treegen.runtime.jit import inlined

ENTROPY, GINI, VARIANCE = range(3)


@inlined
def entropy_term(amount: float, rules: Rules) -> float:
    if amount <= 0:
        return 0.0
    if amount < len(rules.entropy_terms) and amount == int(amount):
        known: float = rules.entropy_terms[int(amount)]
        return known
    return amount * math.log2(amount)


@inlined
def term(amount: float, rules: Rules) -> float:
    return entropy_term(amount, rules) if rules.impurity == ENTROPY else amount * amount


@inlined
def purity(terms: float, weight: float, rules: Rules) -> float:
    if rules.impurity == ENTROPY:
        return terms - entropy_term(weight, rules)
    return terms / weight if weight > 0 else 0.0


@inlined
def purity_of(sums: Floats, weight: float, rules: Rules) -> float:
    terms = 0.0
    for slot in range(len(sums)):
        terms += term(sums[slot], rules)
    return purity(terms, weight, rules)


@inlined
def slot_and_amount(cases: Cases, case: int, rules: Rules) -> tuple[int, float]:
    if rules.impurity == VARIANCE:
        return 0, cases.residual[case]
    return int(cases.answer[case]), cases.weight[case]


@inlined
def split_info(first: float, second: float, total: float, rules: Rules) -> float:
    """The entropy of two branches' weights, with the rest of the total as a third."""
    parts = entropy_term(first, rules) + entropy_term(second, rules)
    return (
        entropy_term(total, rules) - parts - entropy_term(total - first - second, rules)
    ) / total
