"""`treegen.train`: options and a table in, a model and a report on it out."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.errors import TreegenError, TreegenWarning, did_you_mean
from treegen.ir import Leaves, Model, Tree, evaluate
from treegen.ir.floats import Floats
from treegen.learn.fitting import fit, trees_grown
from treegen.learn.holding_out import HeldOut, folds, model_rows, split_off
from treegen.learn.methods import expected_steps
from treegen.learn.options import OPTION_NAMES, Options, check_count, check_share, is_number
from treegen.learn.preparing import with_few_numbers_as_categories
from treegen.learn.report import TrainingReport
from treegen.learn.starting import Start, check_start, joined, load_start, options_for
from treegen.learn.workers import Workers, start_workers
from treegen.metrics import Scores, predictions_to_score, score, score_predictions
from treegen.runtime.cells import number_in
from treegen.runtime.columns import loosely
from treegen.tables.dataset import Dataset
from treegen.tables.options import Reading, reading_from
from treegen.tables.scoring import read_rows
from treegen.tables.sources import is_path
from treegen.tables.training import read_dataset

_TYPING_OPTIONS = ("target", "task", "categorical", "ignore", "weight")
_READING_OPTIONS = ("no_header", *(field.name for field in fields(Reading)))
_SCORING_OPTIONS = ("test_size", "cv")
_MOST_NUMBERS_AS_CLASSES = 100


class Training(NamedTuple):
    model: Model
    report: TrainingReport
    dataset: Dataset


def train(
    data: Any,
    target: str | None = None,
    *,
    report: Callable[[TrainingReport], object] | None = None,
    **options: Any,
) -> Model:
    """Learn a tree from a frame or a file. The target is the last column unless it is named.

    The table:     task, categorical, ignore, weight, and a file's na, encoding, sheet, ...
    The method:    algorithm ("cart", "c4.5", "id3"), criterion, bins, binning, impute,
                   unseen_label, class_weight, costs ({(truth, predicted): cost})
    A policy:      start (a tree whose tests and decisions stay)
    Growing:       max_depth, min_samples_split, min_samples_leaf, min_weight_fraction_leaf,
                   min_gain, max_leaves
    Pruning:       prune, confidence, ccp_alpha, validation
    Scoring:       test_size, cv
    Also:          seed, threads, trace

    `report` is called with the summary of the run, which holds the scores that `test_size` and
    `cv` ask for. Without it, those two and `trace` print the summary.
    """
    training = run_training(data, {"target": target, **options})
    if report is not None:
        report(training.report)
    elif training.report.test or training.report.cv or training.report.trace:
        print(training.report)
    return training.model


def run_training(data: Any, given: Mapping[str, Any]) -> Training:
    refuse_unknown(given, [*OPTION_NAMES, *_SCORING_OPTIONS, "start"])
    written, hidden = None, set[str]()
    if given.get("start") is not None:
        written = load_start(given["start"])
        given, hidden = options_for(written, given)
    options = Options.of(_among(given, OPTION_NAMES))
    test_size, n_folds = map(given.get, _SCORING_OPTIONS)
    check_share("test_size", test_size)
    check_count("cv", n_folds, 2)
    dataset, start = read_for(options, data, given), None
    if options.algorithm == "id3" and not options.bins:
        declared = {loosely(each.name) for each in written.features} if written else set()
        dataset = with_few_numbers_as_categories(dataset, declared)
    if written is not None:
        check_start(written, options)
        start, dataset = joined(written, dataset, hidden)
        start.warn_of_unreached(model_rows(dataset))
    if options.validation is not None and not is_number(options.validation):
        validation = _read_validation(dataset, options.validation, given, start)
        options = replace(options, validation=validation)
    whole, aside = dataset, None
    if test_size is not None:
        dataset, aside = split_off(dataset, test_size, options.seed, "test_size")
    n_trees = (1 + (n_folds or 0)) * trees_grown(options)
    with start_workers(options.threads, n_trees * expected_steps(dataset, options)) as workers:
        cv = None if n_folds is None else _cross_validate(dataset, options, n_folds, workers, start)
        fitted = fit(dataset, options, workers, start)
    row_weight = "" if given.get("weight") is None else str(given["weight"])
    model = replace(fitted.model, row_weight=row_weight, na=reading_from(na=given.get("na")).na)
    report = TrainingReport(
        model=model,
        n_rows=len(dataset),
        depth=fitted.depth,
        algorithm=options.algorithm,
        criterion=options.criterion_for(has_classes=dataset.classes is not None),
        prune=options.pruning,
        ccp_alpha=fitted.ccp_alpha,
        test=None if aside is None else _scores(model, aside),
        cv=cv,
        training=_scores(model, dataset) if model.costs else None,
        trace=fitted.trace,
    )
    return Training(model, report, whole)


def refuse_unknown(given: Mapping[str, Any], own_names: Iterable[str]) -> None:
    known = [*own_names, *_TYPING_OPTIONS, *_READING_OPTIONS]
    for name in given:
        if name not in known:
            raise TreegenError(f"unknown option {name!r}.{did_you_mean(name, known)}")


def read_for(options: Options, data: Any, given: Mapping[str, Any]) -> Dataset:
    """The table, with its target read as the options need it."""
    asked = given.get("task")
    if asked in ("classification", "regression") and options.task not in (None, asked):
        raise TreegenError(f"the task is {asked}, but {options.task_setter} is for {options.task}")
    table_options = _among(given, [*_TYPING_OPTIONS, *_READING_OPTIONS])
    table_options["task"] = asked or options.task
    dataset = read_dataset(data, **table_options)
    if not asked and options.task and _has_quantities_for_classes(dataset):
        raise TreegenError(
            f"{options.task_setter} is for classification, but the target {dataset.target!r} is a "
            f"number with {len(dataset.classes or ()):,} values. Leave that option out for a "
            "regression, or pass --task classification if the values are classes"
        )
    return dataset


def _has_quantities_for_classes(dataset: Dataset) -> bool:
    classes = dataset.classes or ()
    if len(classes) <= min(_MOST_NUMBERS_AS_CLASSES, max(20, len(dataset) / 5)):
        return False
    return all(number_in(str(label)) is not None for label in classes)


def _among(given: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    return {name: given[name] for name in names if given.get(name) is not None}


def _read_validation(
    dataset: Dataset, table: Any, given: Mapping[str, Any], start: Start | None
) -> HeldOut:
    """Read as any model of these columns would read it."""
    leaf = Tree.from_preorder([None], Leaves.of_scores([0.0]))
    reader = (
        start.model
        if start
        else Model(dataset.features, (dataset.target,), dataset.classes, (leaf,))
    )
    reading = _among(given, _READING_OPTIONS if is_path(table) else ["na"])
    cases = read_rows(reader, table, answers="required", **reading)
    assert cases.answers is not None
    answers = cases.answers
    if dataset.classes is not None:
        position = {label: index for index, label in enumerate(dataset.classes)}
        answers = np.array([position.get(label, -1) for label in answers.tolist()], np.int32)
        if (answers < 0).all():
            raise TreegenError(f"validation: no row has one of the classes of {dataset.target!r}")
    if given.get("weight") is not None:
        message = "the rows of a validation table all weigh 1"
        warnings.warn(message, TreegenWarning, stacklevel=4)
    rows = evaluate.as_compared(reader, cases.rows) if start else cases.rows
    return HeldOut(rows.astype(np.float64), answers, np.ones(len(answers)))


def _cross_validate(
    dataset: Dataset, options: Options, count: int, workers: Workers, start: Start | None
) -> Scores:
    """Each row is predicted by the tree of the fold that left it out."""
    if count > len(dataset):
        raise TreegenError(f"cv: {count} folds need as many rows, and there are {len(dataset)}")
    found = []
    for number, (training, aside) in enumerate(folds(dataset, count, options.seed)):
        workers.stage = f"fold {number + 1} of {count}: "
        model = fit(training, replace(options, trace=False), workers, start).model
        found.append(
            (*predictions_to_score(model, input_rows(model, aside)), _answers(model, aside))
        )
    workers.stage = ""
    predicted, leanings, answers = map(np.concatenate, zip(*found, strict=True))
    return score_predictions(model, predicted, leanings, answers)


def input_rows(model: Model, dataset: Dataset) -> Floats:
    """Without the columns of the model's lets."""
    return model_rows(dataset)[:, : len(model.features)]


def _scores(model: Model, dataset: Dataset) -> Scores:
    return score(model, input_rows(model, dataset), _answers(model, dataset))


def _answers(model: Model, dataset: Dataset) -> NDArray[Any]:
    if model.classes is None:
        return dataset.answers
    return model.class_array[dataset.answers.astype(np.intp)]
