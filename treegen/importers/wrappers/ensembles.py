"""Ensembles of whole models: voting, bagging, AdaBoost, and one model for each class or target."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np

from treegen.errors import TreegenError
from treegen.importers.imported import (
    Imported,
    Unwrapping,
    as_labels,
    column_names,
    require_fitted,
    scored_leaves,
)
from treegen.importers.intake import common_intakes
from treegen.importers.sample import Sample
from treegen.importers.wrappers.panel import Member, Panel, import_members, numbered, times
from treegen.importers.wrappers.thresholds import with_second_above
from treegen.ir import Feature, Link, Sum, evaluate
from treegen.ir.expressions import Expression, Number, apply, read
from treegen.ir.output import Formula
from treegen.ir.transforms import restated
from treegen.lower.leaf_text import raw_by_leaf


def import_voting(source: Any, sample: Sample | None) -> Unwrapping:
    require_fitted(source, "estimators_")
    classifies = hasattr(source, "voting")
    if classifies and source.voting != "soft":
        raise TreegenError("voting='hard' is not supported, but voting='soft' is")
    kept = [n for n, (_, each) in enumerate(source.estimators) if not isinstance(each, str)]
    named = zip((source.estimators[n][0] for n in kept), source.estimators_, strict=True)
    panel = Panel((yield from import_members(named, sample, classifiers=classifies)))
    weights = None if source.weights is None else [float(source.weights[n]) for n in kept]
    if weights and sum(weights) == 0:
        raise TreegenError("its weights add up to 0")
    return mean_of(panel, source.classes_ if classifies else None, weights)


def mean_of(panel: Panel, classes: Any, weights: Sequence[float] | None = None) -> Imported:
    models = panel.models
    is_forest = weights is None and all(
        len(each.trees) == 1
        and (each.output, each.base) == (Link(), (0.0,) * each.trees[0].leaves.width)
        and each.n_scores == (models[0].n_scores if classes is None else len(classes))
        for each in models
    )
    if is_forest and not panel.members[0].has_decision:
        trees = [each.trees[0] for each in models]
        return panel.linked(Link(), Sum(models[0].base, len(trees) > 1), classes, trees)
    by_member = [panel.values(n) for n in range(len(models))]
    if classes is None:
        return panel.regression(panel.means(by_member, weights))
    for n, model in enumerate(models):
        if model.n_outputs < len(classes):  # a bag that missed a class: its labels are positions
            own = dict(zip(model.classes or (), by_member[n], strict=True))
            by_member[n] = [own.get(at, (Number(0.0),)) for at in range(len(classes))]
    decision: list[Expression] = []
    if all(each.has_decision and each.model.n_outputs == len(classes) for each in panel.members):
        decision = panel.means([panel.decision(n) for n in range(len(models))])
    return panel.classifier(classes, panel.means(by_member, weights), decision=decision)


def import_bagging(source: Any, sample: Sample | None) -> Unwrapping:
    require_fitted(source, "estimators_")
    classes = getattr(source, "classes_", None)
    names, members = column_names(source), []
    bags = numbered("bag", source.estimators_)
    for bag, columns in zip(bags, source.estimators_features_, strict=True):
        own = None if sample is None else _sample_of(sample, names, columns.tolist())
        (member,) = yield from import_members([bag], own, classifiers=classes is not None)
        members.append(_on_all_columns(member, names, columns.tolist()))
    return mean_of(Panel(members), classes)


def _sample_of(sample: Sample, names: list[str], columns: list[int]) -> Sample:
    """The array that a bag's estimator was given."""
    cells = sample.columns(names, columns)
    return Sample(np.column_stack([cells[column].to_numpy() for column in columns]))


def _on_all_columns(member: Member, names: list[str], columns: list[int]) -> Member:
    """A bag has some of the columns, in any order, and may have one twice."""
    model, features, intakes = member.model, list(map(Feature, names)), []
    for own, column in zip(model.features, columns, strict=True):
        if own.kind == "text" or columns.count(column) == 1:
            features[column] = Feature(names[column], own.categories)
        if own.name in member.imported.intakes:
            intakes.append({names[column]: member.imported.intakes[own.name]})
    model = restated(model, tuple(features), model.precision, columns)
    return member._replace(
        imported=replace(member.imported, model=model, intakes=common_intakes(intakes))
    )


def import_adaboost(source: Any, sample: Sample | None) -> Unwrapping:
    """Each round adds its weight to the class that it predicts, and takes as much from the rest."""
    require_fitted(source, "estimators_")
    classes = as_labels(source.classes_, "the classes")
    if len(classes) < 2:
        raise TreegenError("a boosted classifier that saw only one class is not supported")
    if getattr(source, "algorithm", None) == "SAMME.R":
        raise TreegenError("algorithm='SAMME.R' is not supported, but 'SAMME' is")
    rounds = numbered("round", source.estimators_)
    members = yield from import_members(rounds, sample, classifiers=True)
    names = column_names(source)  # the rounds were given an array
    panel = Panel([_on_all_columns(each, names, list(range(len(names)))) for each in members])
    weights = source.estimator_weights_[: len(rounds)].tolist()
    whole, against = float(source.estimator_weights_.sum()), -1 / (len(classes) - 1)
    is_binary = len(classes) == 2
    scored = classes[1:] if is_binary else classes
    link = Link("sigmoid", 2 / whole, 0.0) if is_binary else Link("softmax", -against / whole)

    def as_decision(score: Expression) -> Expression:
        return times(2 if is_binary else 1, apply("divide", score, whole))

    if all(len(model.trees) == 1 for model in panel.models):
        trees = []
        for model, weight in zip(panel.models, weights, strict=True):
            (tree,) = model.trees
            labels = evaluate.predictions(model, raw_by_leaf(model)).astype(object)
            wins = labels[:, None] == np.array(scored, object)
            leaves = scored_leaves(np.where(wins, weight, against * weight), tree.leaves.weights)
            trees.append(replace(tree, leaves=leaves, first_score=0))
        imported = panel.linked(link, Sum((0.0,) * len(scored)), classes, trees)
        decision = Formula((), tuple(as_decision(read(n)) for n in range(len(scored))))
        return replace(imported, decision=decision)

    def vote(member: int, label: Any) -> Expression:
        wins, weight = _wins(panel, member, label), weights[member]
        loses = times(against * weight, apply("subtract", 1, wins))
        return apply("add", times(weight, wins), loses)

    totals = [
        panel.named(panel.total([vote(n, label) for n in range(len(rounds))]), "votes", label)
        for label in scored
    ]
    linked = panel.applied(link, totals)
    return panel.classifier(classes, linked.values, linked.ranks, list(map(as_decision, totals)))


def _wins(panel: Panel, member: int, label: Any) -> Expression:
    """1 where the member predicts the label, and otherwise 0. The first class gets a tie."""
    classes, ranks = panel.models[member].classes or (), panel.ranks(member)
    if label not in classes:
        return (Number(0.0),)
    at = classes.index(label)
    beats = [apply("step", apply("subtract", ranks[at], other)) for other in ranks[:at]]
    for other in ranks[at + 1 :]:
        beats.append(apply("subtract", 1, apply("step", apply("subtract", other, ranks[at]))))
    wins = reduce(partial(apply, "multiply"), beats) if beats else (Number(1.0),)
    return panel.named(wins, panel.members[member].name, "says", label)


def import_one_vs_rest(source: Any, sample: Sample | None) -> Unwrapping:
    require_fitted(source, "estimators_")
    if source.multilabel_:
        raise TreegenError(
            "a classifier with several labels a row is not supported: "
            "convert each of its estimators_ for the probability of one label"
        )
    estimators = source.estimators_
    names = [f"is_{label}" for label in source.classes_] if len(estimators) > 1 else [""]
    panel = Panel(
        (yield from import_members(zip(names, estimators, strict=True), sample, classifiers=True))
    )
    responses = [panel.response(n)[0] for n in range(len(names))]
    has_decision = panel.members[0].has_decision
    if len(names) == 1:
        return with_second_above(panel, source.classes_, responses[0], 0.0 if has_decision else 0.5)
    shares = [panel.named(panel.values(n)[1], name, "p") for n, name in enumerate(names)]
    total = panel.named(panel.total(shares), "total")
    link, *others = {model.output for model in panel.models}
    is_sigmoid = not others and isinstance(link, Link) and link.name == "sigmoid"
    if not is_sigmoid:  # where every class has 0, it stays 0
        total = panel.named(
            apply("add", total, apply("subtract", 1, apply("step", total))), "divisor"
        )
    values = [apply("divide", each, total) for each in shares]
    if has_decision:
        return panel.classifier(source.classes_, values, responses, responses)
    ranks = [panel.raw(n)[0] for n in range(len(names))] if is_sigmoid else shares
    return panel.classifier(source.classes_, values, ranks)


def import_multi_output(source: Any, sample: Sample | None) -> Unwrapping:
    require_fitted(source, "estimators_")
    targets = numbered("target", source.estimators_)
    panel = Panel((yield from import_members(targets, sample, classifiers=False)))
    (link, _), *others = {(each.output, each.divisors) for each in panel.models}
    if others or not isinstance(link, Link):
        return panel.regression([panel.values(n)[0] for n in range(len(targets))])
    return panel.linked(link, Sum(tuple(s.base[0] for s in panel.sums), panel.sums[0].average))
