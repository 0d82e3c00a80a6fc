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


@pytest.mark.parametrize("n_rows", [20, 20_000])
@pytest.mark.parametrize(
    ("end", "inside", "encoding", "bad"),
    [
        ("\n", "\n", "utf-16", b"\x00\xd8a\x00"),  # one of the bytes of 上 is that of LF
        ("\r", "\n", "utf-8", b"\xff1,2,3\r"),
        ("\n", "\r", "utf-8", b"\xff1,2,3\n"),
        ("\r\n", "\n", "utf-8-sig", b"1,2,\xff\r\n"),
        ("\r", "\r", "utf-8", b"\xe4\xb8"),  # half a character ends the file
    ],
)
def test_a_byte_that_is_not_text_has_its_own_line(n_rows, end, inside, encoding, bad):
    text = end.join(["x,y,z", *["1,上,3"] * n_rows, f'1,"a{inside}b",3', ""])
    assert outcome(text.encode(encoding) + bad, ()).startswith(f"t:{n_rows + 4}: this is not ")


def test_a_byte_that_is_not_text_hides_no_fault_above_it():
    rows = b"1,2,3\n" * 5000
    content = b"x,y,z\n" + rows + b"1,2\n" + rows + b"\xff,2,3\n"
    assert outcome(content, ()).startswith("t:5002: this row has 2 cells")


def test_reading_a_text_file_does_not_load_pandas(saved):
    header, body = (EXAMPLES / "credit_g.csv").read_text().split("\n", 1)
    code = (
        "import sys; from treegen.tables.training import read_dataset;"
        "read_dataset(sys.argv[1]); sys.exit('pandas' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code, saved(f"{header}\n{body * 3}")], check=False)
    assert done.returncode == 0
