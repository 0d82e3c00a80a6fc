import subprocess

import pytest

from support import needs

WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror"]
SANITIZERS = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]


@pytest.fixture(scope="session")
def warnings_as_errors():
    return WARNINGS


@pytest.fixture(scope="session")
def sanitizers():
    return SANITIZERS


@pytest.fixture(scope="session")
def build():
    """Compile sources into a program beside the first of them."""

    def build(*sources, compiler="g++", flags=()):
        program = sources[0].with_suffix(".out")
        command = [needs.tool(compiler), "-std=c++17", *WARNINGS, *flags, *sources, "-o", program]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return program

    return build
