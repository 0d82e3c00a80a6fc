"""Comparing what the table reader makes of two sources."""

import warnings

from support.needs import ROOT
from treegen.tables.training import read_dataset

EXAMPLES = ROOT / "examples"


def contents(source, **options):
    """All that a learner sees of a table, in a form that compares with ==."""
    dataset = read_dataset(source, **options)
    columns = [[repr(cell) for cell in column.tolist()] for column in dataset.columns]
    return dataset.features, columns, dataset.target, dataset.classes, dataset.answers.tolist()


def with_warnings(function, *arguments, **options):
    """The function's result, and the text of its warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = function(*arguments, **options)
    return result, "\n".join(str(each.message) for each in caught)
