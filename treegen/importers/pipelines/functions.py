"""What a FunctionTransformer does with its columns, which only calling it can tell.

A function that treats one value apart has that value written somewhere, so the constants that it
can reach are tried too.
"""

import inspect
from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from itertools import islice
from types import CodeType, ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.errors import TreegenError
from treegen.importers.pipelines.cells import are_same, by_column, column_of
from treegen.importers.pipelines.steps import Behaviour, Effect, Output, Reading
from treegen.ir.floats import Floats

MIXES = "its function mixes columns or rows, so no test of one raw column means the same"

_MAX_OBJECTS = 20_000
_MAX_COMBINED = 25
_MAX_COLUMNS_TRIED_WITH_TEXT = 200
_LIBRARIES = ("numpy", "pandas", "scipy", "sklearn", "builtins", "math")

_Call = Callable[[list[NDArray[Any]]], list[NDArray[Any]]]


@cache
def trial_numbers() -> Floats:
    """Numbers of every size, densest where data usually lies."""
    random = np.random.default_rng(0)
    sizes = [
        np.arange(1001.0),
        np.arange(200) / 100,
        np.arange(100) + 0.5,
        10.0 ** np.arange(-300, 301, 4),
        10.0 ** random.uniform(-4, 10, 700),
        np.outer(np.arange(1, 10), 10.0 ** np.arange(-6, 16)).ravel(),
        10.0 ** np.arange(1, 12) - 1,
    ]
    positive = np.concatenate(sizes)
    return np.union1d(positive, -positive)


def constants_of(step: Any) -> tuple[Floats, list[str]]:
    """The numbers, with their negatives, and the texts in its function and in what that calls."""
    found = list(islice(_reachable([step.func, step.kw_args]), _MAX_OBJECTS))
    reals: Iterator[Any] = (
        each for each in found if isinstance(each, int | float | np.integer | np.floating)
    )
    numbers = np.array([0, *(each for each in reals if abs(each) < 1e300)], np.float64)
    return np.union1d(numbers, -numbers), sorted({each for each in found if isinstance(each, str)})


def combinations_of(constants: Floats) -> Floats:
    """The constants, and the inputs that simple arithmetic on some would bring onto another."""
    some = constants[np.argsort(np.abs(constants))[:_MAX_COMBINED]]
    a, b = some[:, None], some
    made = [a + b, a * b, a / b, np.sqrt(a), a * a, np.exp(a), np.expm1(a), np.log(a), 10**a]
    between = (constants[1:] + constants[:-1]) / 2
    found = np.unique(np.concatenate([constants, between, *map(np.ravel, made)]))
    return np.asarray(found[np.isfinite(found)])


def _reachable(waiting: list[Any]) -> Iterator[Any]:
    seen: dict[int, Any] = {}  # it keeps each object alive, so that no id comes twice
    for each in waiting:
        if id(each) not in seen:
            seen[id(each)] = each
            yield each
            waiting += islice(_held_by(each), _MAX_OBJECTS)


def _held_by(obj: Any) -> list[Any]:
    if isinstance(obj, Mapping):
        return [*obj, *obj.values()]
    if isinstance(obj, list | tuple | set | frozenset):
        return list(obj)
    if isinstance(obj, CodeType):
        return list(obj.co_consts)
    if isinstance(obj, partial):
        return [obj.func, obj.args, obj.keywords]
    if inspect.ismethod(obj):
        return [obj.__func__, obj.__self__]
    if isinstance(obj, np.vectorize):
        return [obj.pyfunc]
    if hasattr(obj, "__array__") and not isinstance(obj, type | np.generic):
        return list(np.ravel(obj)[:_MAX_OBJECTS].tolist())
    if (
        isinstance(obj, ModuleType)
        or str(getattr(obj, "__module__", "")).split(".")[0] in _LIBRARIES
    ):
        return []
    if inspect.isfunction(obj):
        codes = [obj.__code__]
        for code in codes:
            codes += [each for each in code.co_consts if isinstance(each, CodeType)]
        named = [obj.__globals__.get(name) for code in codes for name in code.co_names]
        closed = [cell.cell_contents for cell in obj.__closure__ or ()]
        return [obj.__code__, obj.__defaults__, obj.__kwdefaults__, *closed, *named]
    return [type(obj), *vars(obj).values()] if hasattr(obj, "__dict__") else []


def behaviour_of_function(step: Any, width: int) -> Behaviour:
    """A first look, with numbers in every column. `monotonicity` tries it on the pipeline's own."""
    numbers, texts = constants_of(step)
    random = np.random.default_rng(0)
    tried = np.r_[numbers, random.choice(trial_numbers(), 100), random.uniform(0, 3, 50), np.nan]
    call = partial(_call, step)
    for values in (tried, tried[:-1]):
        first, second = ([random.permutation(values) for _ in range(width)] for _ in range(2))
        try:
            results = call(first)
            break
        except Exception:
            continue
    else:  # it may want text or a sparse matrix
        return Behaviour([Reading()] * width, [Output(n, "fill") for n in range(width)])
    parents = _parents(call, first, second, results)
    outputs = [Output(n, _effect(first[n], each)) for n, each in zip(parents, results, strict=True)]
    names = set(getattr(step, "feature_names_in_", ()))
    words = [text for text in texts if text not in names]
    readings = [Reading()] * width
    for column in range(min(width, _MAX_COLUMNS_TRIED_WITH_TEXT) if texts else 0):
        markers = _rewritten_texts(call, first, column, words or texts, outputs)
        readings[column] = Reading(markers=markers)
    return Behaviour(readings, outputs)


def _effect(given: NDArray[Any], result: NDArray[Any]) -> Effect:
    is_missing, same = np.isnan(given), are_same(given, result)
    if is_missing.any() and same.all():
        return "copy"
    same |= are_same(given.astype(str).astype(object), result)
    return "fill" if same[~is_missing].all() else "approximate"


def _call(step: Any, columns: list[NDArray[Any]]) -> list[NDArray[Any]]:
    import pandas as pd

    frame = pd.DataFrame(dict(enumerate(columns)))
    if hasattr(step, "feature_names_in_"):
        result = step.transform(frame.set_axis(step.feature_names_in_, axis=1))
    else:
        result = step.transform(frame.to_numpy(copy=True))
    table = by_column(result)
    return [column_of(table, column) for column in range(table.shape[1])]


def _parents(
    call: _Call, first: list[NDArray[Any]], second: list[NDArray[Any]], results: list[NDArray[Any]]
) -> list[int]:
    """Changing half of the inputs tells one bit of each output's parent."""
    if any(len(each) != len(first[0]) for each in results):
        raise TreegenError(MIXES)
    parents = np.zeros(len(results), int)
    for bit in range(max(len(first) - 1, 1).bit_length()):
        moved = []
        for half in (0, 1):
            mixed = [(second if n >> bit & 1 == half else first)[n] for n in range(len(first))]
            pairs = zip(results, call(mixed), strict=True)
            moved.append(np.array([not are_same(old, new).all() for old, new in pairs]))
        if (moved[0] & moved[1]).any():
            raise TreegenError(MIXES)
        if not (moved[0] | moved[1]).all():
            raise TreegenError(
                "its function gives a column that is the same for every number, so it is no "
                "monotone function of one. Use an encoder for text"
            )
        parents |= moved[1].astype(int) << bit
    return list(parents.tolist())


def _rewritten_texts(
    call: _Call, numbers: list[NDArray[Any]], column: int, texts: list[str], outputs: list[Output]
) -> tuple[str, ...]:
    """The texts that the function changes in this column. They must change no other."""
    rows = np.arange(max(len(numbers[0]), 8 * len(texts)))
    others = [each[rows % len(each)] for each in numbers]
    cells = np.array(texts, object)[rows % len(texts)]
    try:
        before, after = call(others), call([*others[:column], cells, *others[column + 1 :]])
    except Exception:
        return ()
    changed: set[str] = set()
    for (parent, _), old, new in zip(outputs, before, after, strict=True):
        if parent == column:
            changed.update(cells[~are_same(cells, new)])
        elif not are_same(old, new).all():
            raise TreegenError(MIXES)
    return tuple(sorted(changed))
