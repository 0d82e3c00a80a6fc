"""Every form of every target that can be run, on every kind of model. The registry is the list."""

from functools import cache, partial

import pytest

import treegen
from support.agreement import assert_agrees
from support.every_model import format_1_models, format_2_models, rows_of
from support.needs import absent
from support.servers import ON_SPARK, run_options
from support.wrapped_models import wrapped_models
from treegen.exporters.registry import TARGETS
from treegen.ir.expressions import OPERATIONS
from treegen.ir.output import LINK_NAMES, Link
from treegen.lower.formulas import formula_of, operation_of
from treegen.toolchain import ToolMissing

THOROUGH = pytest.mark.thorough
MARKS = {"Python": [], "SQLite": [], "Spark": [THOROUGH, ON_SPARK]}
FORMS = [
    pytest.param(target, options, id=form, marks=MARKS.get(form, THOROUGH))
    for target in TARGETS.values()
    if target.run
    for form, options in target.forms.items()
]


@cache
def cases():
    models = format_1_models() | format_2_models() | wrapped_models()
    return {name: (model, rows_of(model)) for name, model in models.items()}


@pytest.mark.parametrize(("target", "options"), FORMS)
def test_it_agrees_with_the_reference(target, options, tmp_path):
    written, running = [], run_options(options)
    for name, (model, rows) in cases().items():
        path = tmp_path / f"case_{name}{target.suffix}"
        if name == "clashing_names" and target.suffix == ".sql" and not running:
            with pytest.raises(treegen.TreegenError, match="takes a_b and A_B for one column"):
                treegen.export(model, path, **options)
            continue
        treegen.export(model, path, **options)
        written.append((model, path, rows))
    run = partial(target.run, **running)
    try:
        results = target.run_all(written) if target.run_all else [run(*case) for case in written]
    except ToolMissing as reason:
        absent(str(reason))
    for (model, path, _), outcomes in zip(written, results, strict=True):
        try:
            assert_agrees(model, outcomes)
        except AssertionError as error:
            raise AssertionError(f"{path.name}: {error}") from None


def test_the_cases_have_every_link_and_every_operation():
    """So a target that overlooks a new one fails above."""
    models = [model for model, _ in cases().values()]
    assert {each.output.name for each in models if isinstance(each.output, Link)} == set(LINK_NAMES)
    formulas = [formula_of(model) for model in models]
    expressions = [each for formula in formulas for each in (*formula.values, *formula.ranks)]
    expressions += [each for formula in formulas for _, each in formula.steps]
    applied = {operation_of(step) for expression in expressions for step in expression}
    assert applied >= {*OPERATIONS, "interpolate"}
