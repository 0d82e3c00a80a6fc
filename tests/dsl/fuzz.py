"""Search for text that breaks the reader, the writer or the formatter. It needs atheris.

PYTHONPATH=tests python tests/dsl/fuzz.py NEW_FOLDER tests/data/format1 -max_total_time=300
"""

import sys

import atheris

with atheris.instrument_imports(include=["treegen.dsl"]):
    from support.texts import read_or_refuse

atheris.Setup(sys.argv, read_or_refuse)
atheris.Fuzz()
