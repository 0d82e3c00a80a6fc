import warnings

import pytest

from treegen import TreegenWarning


@pytest.fixture
def saved(tmp_path, monkeypatch):
    """Writes a file under a short name, which messages then show."""
    monkeypatch.chdir(tmp_path)

    def save(content, name="t.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    return save


@pytest.fixture(autouse=True)
def no_unexpected_warning():
    with warnings.catch_warnings():
        warnings.simplefilter("error", TreegenWarning)
        yield
