"""A pipeline's steps in the order that they run, and the raw column behind each derived one."""

from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from treegen.errors import TreegenError
from treegen.importers.imported import column_names, not_fitted
from treegen.importers.intake import lineage
from treegen.importers.pipelines.functions import behaviour_of_function
from treegen.importers.pipelines.steps import Output, Reading, behaviour_of, require_own_transform

Route = tuple[Callable[[Any], Any], ...]  # what is done to raw rows on their way to a step


class Column(NamedTuple):
    root: int
    is_verbatim: bool = True  # it holds the root's own values
    is_filled: bool = False  # but not its missing ones
    is_flag: bool = False  # it has two values, both finite
    is_approximate: bool = False  # rounding may break its order between neighbouring floats
    function: str = ""  # the place of the last FunctionTransformer that it went through
    # The stage and position of a StandardScaler that alone has changed the root's values.
    scaler: tuple[int, int] | None = None


class Stage(NamedTuple):
    step: Any
    place: str
    route: Route
    inputs: list[Column]
    readings: list[Reading]
    outputs: list[Output]

    @property
    def is_function(self) -> bool:
        return "sklearn.FunctionTransformer" in lineage(self.step)


@dataclass
class Layout:
    names: list[str]  # of the raw columns
    has_names: bool  # so the pipeline wants a frame
    stages: list[Stage] = field(default_factory=list)
    measured: set[int] = field(default_factory=set)  # roots that something reads as a number
    route: Route = ()  # to the final model
    columns: list[Column] = field(default_factory=list)  # what that is given


class _Visit(NamedTuple):
    step: Any
    path: tuple[str, ...]
    route: Route
    inputs: list[Column]


_Walk = Generator[_Visit, list[Column], list[Column]]


def split_pipeline(pipeline: Any) -> tuple[list[tuple[tuple[str, ...], Any]], str, Any]:
    """The steps before the final model, each with its path; then that model's place, and itself."""
    before: list[tuple[tuple[str, ...], Any]] = []
    path: tuple[str, ...] = ()
    last = pipeline
    while "sklearn.Pipeline" in lineage(last):
        *earlier, (name, last) = last.steps
        before += [((*path, each), step) for each, step in earlier if is_active(step)]
        path = (*path, name)
    return before, place_of(path), last


def is_active(step: Any) -> bool:
    """A resampler acts only in training."""
    return not (step is None or isinstance(step, str) or hasattr(step, "fit_resample"))


def place_of(path: Sequence[str]) -> str:
    return f"the step {'__'.join(path)!r}"


@contextmanager
def blaming(place: str) -> Generator[None, None, None]:
    """Steps are other people's code, so whatever goes wrong in them is reported with the place."""
    try:
        yield
    except TreegenError as error:
        raise TreegenError(f"{place}: {error}") from error.__cause__
    except Exception as error:
        raise TreegenError(f"{place}: it raised {error!r} on treegen's trial rows") from error


def lay_out(steps: Sequence[tuple[tuple[str, ...], Any]]) -> Layout:
    first = steps[0][1]
    while "sklearn.Pipeline" in lineage(first):
        first = next((step for _, step in first.steps if is_active(step)), None)
    if not hasattr(first, "n_features_in_"):
        _require_known(steps[0][0], first)
        raise not_fitted()
    names = column_names(first)
    layout = Layout(names, hasattr(first, "feature_names_in_"))
    layout.route = tuple(step.transform for _, step in steps)
    walks = [_in_turn(steps, (), list(map(Column, range(len(names)))))]
    columns: Any = None
    while walks:
        try:
            visit = walks[-1].send(columns)
        except StopIteration as finished:
            walks.pop()
            columns = finished.value
            continue
        if (walk := _walk_into(visit, layout)) is None:
            columns = _add_stage(visit, layout)
        else:
            walks.append(walk)
            columns = None
    layout.columns = columns
    return layout


def _require_known(path: Sequence[str], step: Any) -> None:
    """A step that does not count its columns may be unfitted, or of a kind that never does."""
    holders = ("ColumnTransformer", "FeatureUnion", "FunctionTransformer")
    if not any(f"sklearn.{name}" in lineage(step) for name in holders):
        with blaming(f"{place_of(path)}, a {type(step).__name__}"), suppress(AttributeError):
            behaviour_of(step)


def _walk_into(visit: _Visit, layout: Layout) -> _Walk | None:
    step, kinds = visit.step, lineage(visit.step)
    if "sklearn.Pipeline" in kinds:
        steps = [((*visit.path, name), each) for name, each in step.steps if is_active(each)]
        return _in_turn(steps, visit.route, visit.inputs)
    if "sklearn.FrozenEstimator" in kinds:
        return _in_turn([(visit.path, step.estimator)], visit.route, visit.inputs)
    if "sklearn.ColumnTransformer" in kinds or "sklearn.FeatureUnion" in kinds:
        return _side_by_side(visit, layout)
    return None


def _in_turn(
    steps: Sequence[tuple[tuple[str, ...], Any]], route: Route, columns: list[Column]
) -> _Walk:
    for path, step in steps:
        columns = yield _Visit(step, path, route, columns)
        route = (*route, step.transform)
    return columns


def _side_by_side(visit: _Visit, layout: Layout) -> _Walk:
    from sklearn.utils import _safe_indexing

    holder, outputs = visit.step, []
    is_union = hasattr(holder, "transformer_list")
    for name, step, *chosen in holder.transformer_list if is_union else holder.transformers_:
        columns, route = visit.inputs, visit.route
        if not is_union:
            positions = list(holder._transformer_to_input_indices[name])
            columns = [columns[position] for position in positions]
            indices = positions[0] if np.isscalar(chosen[0]) else positions
            route = (*route, partial(_safe_indexing, indices=indices, axis=1))
        if step == "drop" or not columns:
            continue
        if is_active(step):
            columns = yield _Visit(step, (*visit.path, name), route, columns)
        if (holder.transformer_weights or {}).get(name) is not None:
            columns = [_derived(each, "measure", layout) for each in columns]
        outputs += columns
    return outputs


def _add_stage(visit: _Visit, layout: Layout) -> list[Column]:
    step, inputs = visit.step, visit.inputs
    place = f"{place_of(visit.path)}, a {type(step).__name__}"
    is_function = "sklearn.FunctionTransformer" in lineage(step)
    if is_function and step.func is None and not step.validate:
        return inputs
    with blaming(place):
        behaviour = behaviour_of_function(step, len(inputs)) if is_function else behaviour_of(step)
        require_own_transform(step)
        if len(behaviour.readings) != len(inputs):
            raise TreegenError(
                f"it takes {len(behaviour.readings)} columns, and gets {len(inputs)}"
            )
    layout.stages.append(Stage(step, place, visit.route, inputs, *behaviour))
    columns = [_derived(inputs[parent], effect, layout) for parent, effect in behaviour.outputs]
    if is_function:
        return [each._replace(function=place, is_flag=False) for each in columns]
    if "sklearn.StandardScaler" in lineage(step):
        for n, given in enumerate(inputs):
            if given.is_verbatim and not given.is_filled:  # an imputer would have kept the type
                columns[n] = columns[n]._replace(scaler=(len(layout.stages) - 1, n))
    return columns


def _derived(parent: Column, effect: str, layout: Layout) -> Column:
    if effect in ("copy", "fill"):
        return parent._replace(is_filled=parent.is_filled or effect == "fill")
    if parent.is_verbatim and effect in ("measure", "approximate"):
        layout.measured.add(parent.root)
    return parent._replace(
        is_verbatim=False,
        scaler=None,
        is_flag=parent.is_flag or effect in ("flag", "indicate"),
        is_approximate=parent.is_approximate or effect == "approximate",
    )
