"""Everything that is wrong with a model's text, or that a person is unlikely to have meant."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from treegen.analysis import hand_edits
from treegen.dsl.problems import (
    InvalidText,
    Place,
    Problem,
    Severity,
    located,
    misleading_characters,
)
from treegen.dsl.reader import Document
from treegen.files import PathLike
from treegen.ir import Compound, Condition, Link, Model, Tree
from treegen.ir.conditions import terms_of
from treegen.ir.floats import Bools, Rows
from treegen.limits import PROOF_SECONDS
from treegen.loading import model_and_document
from treegen.lower.multiway import fallback_leaves
from treegen.lower.notation import condition_text, name_text
from treegen.proofs.proving import Proof, check_seconds, decide
from treegen.search.boxes import Box
from treegen.search.overlay import name_subtrees
from treegen.search.pending import NOTHING_PENDING
from treegen.search.regions import Region, Search, Visit

_UNDECIDED = "undecided: the conditions are too hard to tell if any input gets here"


def check(
    model: Model | PathLike, data: Any = None, *, seconds: float = PROOF_SECONDS, **reading: Any
) -> list[Problem]:
    """The errors in a `.tree` file or, if it has none, the warnings and notes about the model.

    A requirement that is refuted, or undecided after `seconds`, is an error.
    With `data`, a frame or a file, it also warns of the leaves that no row reaches, and its notes
    on missing values are only for the features that some row lacks.
    """
    check_seconds(seconds)
    try:
        loaded, document = model_and_document(model)
    except InvalidText as invalid:
        return invalid.problems
    rows = None
    if data is not None:
        from treegen.tables.scoring import read_rows

        rows = read_rows(loaded, data, tested_only=True, **reading).rows
    if document is not None:
        return check_document(document, rows, seconds)
    findings = _Inspection(loaded, rows, is_text=False).findings()
    proofs = [decide(loaded, requirement, seconds) for requirement in loaded.requirements]
    file = None if isinstance(model, Model) else str(model)
    return [
        *(Problem("error", _about_proof(proof), file) for proof in proofs if not proof),
        *(Problem(each.severity, _without_a_line(each, loaded), file) for each in findings),
    ]


def check_document(
    document: Document, rows: Rows | None = None, seconds: float = PROOF_SECONDS
) -> list[Problem]:
    """`check`, for a text that has been read."""
    model = document.model
    findings = _Inspection(model, rows, is_text=True).findings()
    proofs = [decide(model, requirement, seconds) for requirement in model.requirements]
    placed: dict[Severity, list[tuple[Place, str]]] = {"warning": [], "note": []}
    for finding in findings:
        placed[finding.severity].append((Place(_line_of(finding, document)), finding.message))
    placed["warning"] += ((Place(n), text) for n, text in hand_edits.rounded_numbers(document))
    placed["warning"] += misleading_characters(document.source)
    problems = []
    for line, proof in zip(document.requirement_lines, proofs, strict=True):
        if not proof:  # the message is set apart, since `located` would shorten a long row
            [problem] = located(document.source, "error", [(Place(line), "")])
            problems.append(replace(problem, message=_about_proof(proof)))
    return problems + [
        each for found in placed.items() for each in located(document.source, *found)
    ]


def _about_proof(proof: Proof) -> str:
    details = "; ".join(each.strip() for each in proof.details)
    return f"the requirement `{proof.claim}` is {proof.verdict}: {details}"


class _Finding(NamedTuple):
    message: str
    tree: int | None
    position: int  # of a node in that tree, or else of a feature
    severity: Severity = "warning"


def _line_of(finding: _Finding, document: Document) -> int:
    lines = document.feature_lines if finding.tree is None else document.node_lines[finding.tree]
    return lines[finding.position]


def _without_a_line(finding: _Finding, model: Model) -> str:
    if finding.tree is None:
        return finding.message
    tree, node = model.trees[finding.tree], finding.position
    if tree.false_child[node] == node:
        return f"tree {finding.tree}, leaf {tree.leaf_number[node]}: {finding.message}"
    test = condition_text(model, tree.condition(node))
    return f"tree {finding.tree}, `if {test}`: {finding.message}"


class _Inspection:
    def __init__(self, model: Model, rows: Rows | None, is_text: bool) -> None:
        self._model = model
        self._reached, self._is_text = None if rows is None else model.apply(rows), is_text
        self._never_missing = () if rows is None else np.flatnonzero(~np.isnan(rows).any(axis=0))
        self._is_learned = hand_edits.states_weights(model)
        self._search = Search(model)
        self._part_search = Search(model)  # so that details never use up the main budget

    def findings(self) -> Iterator[_Finding]:
        model = self._model
        # A learner declares every column of its table, and it is no fault to need only some.
        is_by_hand = len(model.trees) == 1 and not self._is_learned
        unused = set(range(len(model.features))) - set(model.used_features)
        for feature in sorted(unused) if is_by_hand else ():
            name = name_text(model.features[feature].name)
            message = f"{name} is unused: no test reads it. Remove it if callers need not pass it"
            yield _Finding(message, None, feature)
        voters = [n for n, tree in enumerate(model.trees) if tree.leaves.class_weights is not None]
        if len(voters) > 1 and not model.is_average and model.output == Link():
            message = "the trees' probabilities are added, so they pass 1: add `combine mean` above"
            yield _Finding(message, voters[1], 0)
        for number, tree in enumerate(model.trees):
            yield from self._about_tree(number, tree)

    def _about_tree(self, number: int, tree: Tree) -> Iterator[_Finding]:
        names = name_subtrees(tree, [scores.tobytes() for scores in tree.leaves.scores], {})
        is_leaf = tree.is_leaf
        empty = self._leaves_without_rows(number, tree)
        for node, message in hand_edits.scores_meant_as_classes(self._model, tree):
            yield _Finding(message, number, node)
        blanks = None
        if (decisions := self._decisions(tree)).any():
            blanks = hand_edits.MissingValues(
                self._model, tree, self._part_search, decisions, self._never_missing
            )
        has_given_up = False
        for visit in self._search.walk(tree):
            node, messages = visit.node, []
            if visit.region.is_undecided and not has_given_up:
                has_given_up = True
                messages.append(_UNDECIDED)
            if node in empty:
                messages.append("no row of the data reaches this leaf")
            if not is_leaf[node]:
                messages += self._about_split(tree, visit, names[node] == names[node + 1])
            yield from (_Finding(message, number, node) for message in messages)
            if blanks and not is_leaf[node] and not messages:
                yield from (_Finding(note, number, node, "note") for note in blanks.at(visit))

    def _decisions(self, tree: Tree) -> Bools:
        """The leaves that a person wrote. An imported model may state no weights either."""
        model = self._model
        is_plain = self._is_text and len(model.trees) == 1 and model.classes is None
        can_tell = self._is_learned or is_plain or tree.leaves.class_weights is not None
        return np.asarray(np.isnan(tree.leaves.weights) & can_tell)

    def _leaves_without_rows(self, number: int, tree: Tree) -> set[int]:
        if self._reached is None:
            return set()
        counts = np.bincount(self._reached[:, number], minlength=len(tree.leaves))
        empty = np.flatnonzero(tree.is_leaf)[counts == 0]
        return set(empty.tolist()) - set(fallback_leaves(self._model, tree))

    def _about_split(self, tree: Tree, visit: Visit, sides_are_same: bool) -> Iterator[str]:
        remedy = "Compare it with the tests above, and fix or remove it"
        if visit.on_true is None:
            yield f"this test is never true here, so no input can reach its branch. {remedy}"
        elif visit.on_false is None:
            yield f"this test is always true here, so no input can reach its `else` side. {remedy}"
        elif sides_are_same:
            yield "both sides of this test give the same answer: keep one side, without the test"
        else:
            yield from self._about_parts(tree.condition(visit.node), visit.region.box)

    def _about_parts(self, condition: Condition, box: Box) -> Iterator[str]:
        """The box may hold more than the inputs that get here: quick, and never a false alarm."""
        if not isinstance(condition, Compound):
            return
        whole = f" {condition_text(self._model, condition)} ".replace("(", " ").replace(")", " ")
        for term in terms_of(condition)[1]:
            on_true, on_false = self._part_search.split(Region(box, NOTHING_PENDING, None), term)
            text = condition_text(self._model, term)
            # `==` and `!=` are each stored as two terms that nobody wrote.
            if None in (on_true, on_false) and (isinstance(term, Compound) or f" {text} " in whole):
                verdict = "never" if on_true is None else "always"
                yield f"`{text}` is {verdict} true here, so it has no effect: fix or remove it"
