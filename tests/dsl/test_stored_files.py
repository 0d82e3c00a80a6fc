import json
from importlib import resources

import numpy as np
import pytest
from lark import Lark, UnexpectedInput
from lark.indenter import Indenter

import treegen
from support.derived_models import random_derived_model
from support.random_models import random_model
from support.texts import FORMAT_1, FORMAT_2, tree_text
from treegen.exporters.text.file import render


@pytest.mark.filterwarnings("ignore:.*unseen category")
@pytest.mark.parametrize("path", FORMAT_1 + FORMAT_2, ids=lambda path: path.stem)
def test_stored_files_keep_their_meaning(path):
    expected = json.loads(path.with_name("expected.json").read_text("utf-8"))
    model = treegen.load(path)
    rows, leaves, raw, outputs, predictions = map(list, zip(*expected[path.name], strict=True))
    assert model.apply(rows).tolist() == leaves
    assert model.predict_raw(rows).tolist() == raw
    if model.classes is None:
        np.testing.assert_allclose(model.predict(rows), predictions, rtol=1e-12)
    else:
        np.testing.assert_allclose(model.predict_proba(rows), outputs, rtol=1e-12)
        assert repr(model.predict(rows).tolist()) == repr(predictions)


class Blocks(Indenter):
    NL_type, INDENT_type, DEDENT_type, tab_len = "_NEWLINE", "_INDENT", "_DEDENT", 4
    OPEN_PAREN_types, CLOSE_PAREN_types = ("LPAR", "LBRACE"), ("RPAR", "RBRACE")


def test_the_grammar_describes_whole_files():
    """The reader uses only its `statement` rule, so this keeps the rest of it true."""
    grammar = resources.files("treegen_grammar").joinpath("tree.lark").read_text("utf-8")
    parser = Lark(grammar, parser="lalr", postlex=Blocks())
    for path in FORMAT_1 + FORMAT_2:
        parser.parse(path.read_text("utf-8"))
    for seed in range(30):
        parser.parse(render(random_model(seed)).content.decode())
    for seed in range(10):
        parser.parse(render(random_derived_model(seed)).content.decode())
    for body in ['if x > 1:\n    return "no"', 'return "no"\nreturn "yes"']:
        with pytest.raises(UnexpectedInput):
            parser.parse(tree_text(body))
