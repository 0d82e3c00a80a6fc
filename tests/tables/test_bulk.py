"""Arrow and the `csv` module make the same of a file: cells, lines, warnings and refusals."""

import io
import random
import subprocess
import sys

import pytest

from support.tables import EXAMPLES, with_warnings
from treegen import TreegenError
from treegen.tables import delimited, lines, text_table
from treegen.tables.options import Reading

PLAIN = ["1", "2.5", "a", "b c", "é", ""]
ODD = [
    *('"q"', '"a,b"', '"a""b"', '""', '" p"', " p", "p ", ' "q"', '"q" ', '5"', '"two\nlines"'),
    *('"open', '"q"x', "\0", "\ufeffa", "\u00a0", "1,2", "\r", "\n", "a\\"),
]
ODD_ROWS = ["", " ", ",,", " , ,", "x,y,z", "1,2", "1,2,3,", "1,2,3,4", "Total,1,2"]


def random_file(seed):
    dice = random.Random(seed)
    rows = [",".join(dice.choices(PLAIN, k=3)) for _ in range(60)]
    for _ in range(dice.randrange(4)):
        cells = dice.sample([dice.choice(ODD), *dice.choices(PLAIN, k=2)], 3)
        rows[dice.choice([dice.randrange(10, 60), -1])] = dice.choice(
            [",".join(cells), dice.choice(ODD_ROWS)]
        )
    end = dice.choice(["\n", "\r\n", "\r"])
    return (end.join(["x,y,z", *rows]) + dice.choice(["", end])).encode()


def outcome(content, expected):
    reading = Reading(separator=",", header=True, skip_rows=0)
    try:
        source = delimited.DelimitedText(lines.Lines(io.BytesIO(content), "t", None), reading, ())
        block = text_table.TextTable(source, "t", reading, expected, len(expected)).whole()
    except TreegenError as error:
        return str(error)
    return block(0).lines.tolist(), [block(position).texts for position in range(3)]


@pytest.mark.parametrize("expected", [(), ("x", "y", "z")])
def test_both_ways_of_splitting_agree(monkeypatch, expected):
    files = [random_file(seed) for seed in range(150)]
    monkeypatch.setattr(text_table, "_HEAD_ROWS", 5)
    monkeypatch.setattr(delimited, "_SAMPLE_LINES", 2)
    with_csv = [with_warnings(outcome, content, expected) for content in files]

    split, in_bulk = delimited._split_in_bulk, []
    monkeypatch.setattr(
        delimited, "_split_in_bulk", lambda *a: in_bulk.append(split(*a)) or in_bulk[-1]
    )
    monkeypatch.setattr(delimited, "_BYTES_A_COLUMN", 41)
    monkeypatch.setattr(lines, "_SMALL_PIECE", 17)
    for content, wanted in zip(files, with_csv, strict=True):
        assert with_warnings(outcome, content, expected) == wanted, content
    assert sum(map(bool, in_bulk)) > len(files)


def test_reading_a_text_file_does_not_load_pandas(saved):
    header, body = (EXAMPLES / "credit_g.csv").read_text().split("\n", 1)
    code = (
        "import sys; from treegen.tables.training import read_dataset;"
        "read_dataset(sys.argv[1]); sys.exit('pandas' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code, saved(f"{header}\n{body * 3}")], check=False)
    assert done.returncode == 0
