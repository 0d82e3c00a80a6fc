"""What the learner weighed at each node, as a textbook would set it out."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from treegen.ir import Label
from treegen.ir.floats import Precision, format_number
from treegen.learn.growing_tree import GrowingTree
from treegen.learn.impurity import impurities
from treegen.learn.kernels.records import Candidates, Cases, Nodes, Routes
from treegen.learn.preparing import Prepared
from treegen.learn.thresholds import around_midpoints, short_midpoints
from treegen.lower.notation import label_text, name_text
from treegen.metrics import aligned

_MEASURES = {
    "entropy": ["gain"],
    "gain-ratio": ["gain", "split information", "gain ratio"],
    "gini": ["gini index"],
    "variance": ["gain"],
}


class Candidate(NamedTuple):
    """A feature's best split of a node."""

    feature: int
    gain: float
    split_information: float
    low_row: int  # the rows on either side of a cut
    high_row: int
    first_set: list[int]  # the categories of the first branch


Searches = dict[int, list[Candidate]]  # by node


def candidates_of(
    cases: Cases, nodes: Nodes, found: Candidates, routes: Routes
) -> Iterator[tuple[int, Candidate]]:
    """Of the splits that `routes` tries, each with its node's place among `nodes`."""
    for at in np.flatnonzero(routes.feature >= 0).tolist():
        feature, first = int(routes.feature[at]), nodes.first_case[at]
        own = slice(first, first + nodes.start[at + 1] - nodes.start[at])
        named = routes.category[own][(routes.category[own] >= 0) & (routes.branch[own] == 0)]
        unit = float(nodes.unit[at])
        candidate = Candidate(
            feature,
            float(found.gain[feature, at]) * unit * unit,
            float(found.split_info[feature, at]) if found.split_info.size else 0.0,
            int(cases.row[routes.low_case[at]]),
            int(cases.row[routes.high_case[at]]),
            sorted(named.tolist()),
        )
        yield at, candidate


@dataclass(frozen=True)
class Trace:
    growing: GrowingTree  # as grown, with nothing cut back
    searches: Searches
    prepared: Prepared
    algorithm: str
    criterion: str

    def lines(self, root: list[str]) -> Iterator[str]:
        """`root` has the conditions that lead to the tree."""
        waiting = [(0, root)]
        while waiting:
            node, path = waiting.pop()
            yield f"{' and '.join(path) or 'all rows'}: {self._holdings(node)}"
            candidates, chosen = self.searches.get(node, []), self.growing.feature[node]
            if candidates:
                table = [["candidate", *_MEASURES[self.criterion], ""]]
                table += [self._row(node, each) for each in candidates]
                yield from (f"  {line}" for line in aligned(table))
            yield ""
            for split in (each for each in candidates if each.feature == chosen):
                waiting += [
                    (child, [*path, self._branch(node, child, split)])
                    for child in reversed(self.growing.children(node))
                ]

    def _holdings(self, node: int) -> str:
        classes, sums = self.prepared.dataset.classes, self.growing.sums[node]
        if classes is None:
            return f"weight {self.growing.weight[node]:.6g}, mean {sums[0]:.6g}"
        pairs = zip(classes, sums.tolist(), strict=True)
        counts = ", ".join(f"{label_text(label)} {sum_:.6g}" for label, sum_ in pairs if sum_)
        name = "gini" if self.criterion == "gini" else "entropy"
        return f"{counts}, {name} {impurities(sums, name):.3f}"

    def _row(self, node: int, candidate: Candidate) -> list[str]:
        gain, information = max(candidate.gain, 0.0), candidate.split_information
        figures = [gain]
        if self.criterion == "gini":
            figures = [max(float(impurities(self.growing.sums[node], "gini")) - gain, 0.0)]
        elif self.criterion == "gain-ratio":
            figures += information, gain / information if information else 0.0
        style = ".6g" if self.criterion == "variance" else ".3f"
        mark = "<- chosen" * bool(candidate.feature == self.growing.feature[node])
        return [self._question(candidate), *(format(each, style) for each in figures), mark]

    def _question(self, candidate: Candidate) -> str:
        feature = self.prepared.dataset.features[candidate.feature]
        if feature.categories is None:
            return self._cut(candidate, "<=")
        if self.algorithm == "cart":
            return self._set(candidate.feature, candidate.first_set)
        return name_text(feature.name)

    def _branch(self, node: int, child: int, split: Candidate) -> str:
        branch = child - int(self.growing.first_child[node])
        if self.prepared.dataset.features[split.feature].categories is None:
            return self._cut(split, ">" if branch else "<=")
        return self._set(split.feature, self.growing.members(child).tolist())

    def _cut(self, candidate: Candidate, operator: str) -> str:
        name = name_text(self.prepared.features[candidate.feature].name)
        column = self.prepared.dataset.columns[candidate.feature]
        low, high = column[[[candidate.low_row], [candidate.high_row]]].astype(np.float64)
        if np.isnan(high[0]):
            return f"{name} is {'not ' * (operator == '<=')}missing"
        if self.algorithm == "c4.5":
            threshold = around_midpoints(low, high, column)[0][0]
        else:
            threshold = short_midpoints(low, high)[0]
        if edges := self.prepared.edges.get(candidate.feature):
            threshold = edges.threshold[int(threshold)]
        precision: Precision = "float32" if column.dtype == np.float32 else "float64"
        return f"{name} {operator} {format_number(float(threshold), precision)}"

    def _set(self, number: int, members: list[int]) -> str:
        feature = self.prepared.features[number]
        name = name_text(feature.name)
        if not members:
            return f"{name} is missing"
        if edges := self.prepared.edges.get(number):  # one of ID3's bins
            bounds = [-np.inf, *edges.threshold.tolist(), np.inf]
            low, high = map(format_number, bounds[members[0] : members[0] + 2])
            return f"{name} in ({low}, {high}]"
        categories: tuple[Label, ...] = feature.categories or ()
        labels = ", ".join(label_text(categories[each]) for each in members)
        return f"{name} == {labels}" if len(members) == 1 else f"{name} in {{{labels}}}"
