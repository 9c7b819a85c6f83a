"""Each way to install, from outside the checkout."""

import shutil
import subprocess
import sys
import sysconfig
import tarfile
import zipfile

import environments
import pytest
from environments import ROOT, pip, run

GO = {name: run("go", "env", name).strip() for name in ("GOCACHE", "GOENV")}
USE = """
import sottodb
from sottodb._process import command
print(sottodb.connect().count_collections(), sottodb.__file__, command())
"""


@pytest.fixture(autouse=True)
def home(home, monkeypatch):
    """Leaves Go its cache and settings, which would move with the XDG folders."""
    for name, value in GO.items():
        monkeypatch.setenv(name, value)
    return home


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """The working tree as a repository, since its own may lack the latest changes."""
    clone = tmp_path_factory.mktemp("a clone") / "sotto"
    unwanted = shutil.ignore_patterns(".*", "testdata", "node_modules", "venv", "dist")
    shutil.copytree(ROOT, clone, ignore=unwanted)
    git = (
        "git",
        "-C",
        clone,
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.org",
    )
    run(*git, "init")
    run(*git, "add", ".")
    run(*git, "commit", "--no-gpg-sign", "--no-verify", "--message=test")
    return clone


@pytest.mark.parametrize("route", ["folder", "root", "git", "editable"])
def test_install(home, clone, route):
    requirement = {
        "folder": [clone / "python"],
        "root": [clone],
        "git": [f"git+{clone.as_uri()}#subdirectory=python"],
        "editable": ["--editable", clone / "python"],
    }[route]
    python = environments.create(home / "env")
    pip(python, "install", "--ignore-installed", *requirement)

    sotto = python.with_name("sotto")
    [packages] = (
        [clone / "python/src"]
        if route == "editable"
        else home.glob("env/lib/*/site-packages")
    )
    assert run(python, "-c", USE) == f"0 {packages}/sottodb/__init__.py {sotto}\n"
    assert run("sotto", "--version", env={"PATH": str(sotto.parent)}).startswith(
        "sotto version"
    )
    assert run("git", "-C", clone, "status", "--porcelain", ":!*.pyc") == ""


def test_a_wheel_is_for_this_platform_and_installs_without_go(home, clone, monkeypatch):
    monkeypatch.setenv("GOOS", "windows")
    monkeypatch.setenv("CGO_ENABLED", "1")
    pip(sys.executable, "wheel", clone / "python")
    [wheel] = home.glob("sottodb-*.whl")
    if sys.platform == "linux":
        assert wheel.stem.endswith(
            "-py3-none-" + sysconfig.get_platform().replace("-", "_")
        )
    with zipfile.ZipFile(wheel) as archive:
        assert "sottodb/py.typed" in archive.namelist()

    pip(sys.executable, "install", "--target=bundle", wheel, env={"PATH": ""})
    output = run(sys.executable, "-c", USE, cwd="bundle")
    assert output == f"0 {home}/bundle/sottodb/__init__.py {home}/bundle/bin/sotto\n"
    assert "CGO_ENABLED=0" in run("go", "version", "-m", "bundle/bin/sotto")


def test_a_source_distribution_holds_no_stray_file(home, clone):
    strays = [clone / "key.txt", clone / "python/key.txt", clone / "cmd/sotto/key.txt"]
    for stray in strays:
        stray.touch()
    run(sys.executable, "-m", "build", "--no-isolation", "--sdist", "--outdir=.", clone)
    for stray in strays:
        stray.unlink()
    with tarfile.open(*home.glob("sottodb-*.tar.gz")) as archive:
        names = {name.partition("/")[2] for name in archive.getnames()}
    assert {
        "go/go.sum",
        "go/internal/kernel/generated_arm64.s",
        "go/internal/kernel/generated_amd64.s",
    } <= names
    assert not [name for name in names if name.endswith(("key.txt", "_test.go"))]


def test_a_build_without_go_says_so(clone):
    command = [
        sys.executable,
        "-m",
        "build",
        "--no-isolation",
        "--wheel",
        "--outdir=.",
        clone,
    ]
    done = subprocess.run(
        command, env={"PATH": ""}, capture_output=True, text=True, check=False
    )
    assert done.returncode != 0
    assert (
        "needs Go 1.27 or later, and `go` is not on PATH" in done.stdout + done.stderr
    )
