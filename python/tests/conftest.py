import os

import pytest
import sottodb


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Keeps a test away from the user's key, store and settings."""
    for name in list(os.environ):
        if name.startswith(("SOTTO_", "CHROMA_")):
            monkeypatch.delenv(name)
    for kind in "CONFIG", "DATA", "STATE", "CACHE":
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(tmp_path / kind.lower()))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def client():
    with sottodb.connect() as client:
        yield client


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Fails a test that skips, since go test would report it as passed."""
    report = yield
    if report.skipped:
        report.outcome = "failed"
    return report
