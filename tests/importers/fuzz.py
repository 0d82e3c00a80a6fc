"""Coverage-guided fuzzing of the LightGBM and UBJSON readers. It needs `pip install atheris`.

    python tests/importers/fuzz.py CORPUS_FOLDER -max_total_time=300

Start the corpus with files from tests/data/saved_models. Anything but a model or a TreegenError
is a fault: fix it, and keep its case in test_damaged_files.py.
"""

import sys
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["treegen"]):
    from treegen import TreegenError, TreegenWarning
    from treegen.importers.saved import load_saved


def main():
    warnings.simplefilter("error")
    warnings.simplefilter("ignore", TreegenWarning)
    with tempfile.NamedTemporaryFile() as file:
        path = Path(file.name)

        def load_one(content):
            path.write_bytes(content)
            with suppress(TreegenError):
                load_saved(path)

        atheris.Setup(sys.argv, load_one)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
