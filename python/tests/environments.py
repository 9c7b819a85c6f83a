"""Virtual environments that borrow this Python's packages, and add only sottodb.

As a program, it builds the source distribution, builds the wheel from that, and
installs the wheel in a new environment in the folder that it is given.
"""

import site
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def run(*command: object, **options) -> str:
    """Returns the output of a command that must succeed."""
    done = subprocess.run(
        list(map(str, command)),
        capture_output=True,
        text=True,
        timeout=600,
        check=False,
        **options,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def create(folder: Path) -> Path:
    """Returns the new environment's Python."""
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    # An environment that was made here lends only what it borrowed.
    own = Path(site.getsitepackages()[0], "borrowed.pth")
    lent = [
        path for path in sys.path if path.endswith(("site-packages", "dist-packages"))
    ]
    (packages / own.name).write_text(
        own.read_text() if own.exists() else "\n".join(lent)
    )
    return folder / "bin" / "python"


def pip(python: Path | str, verb: str, *args: object, **options) -> str:
    offline = "--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir"
    return run(
        python,
        "-m",
        "pip",
        verb,
        *offline,
        "--disable-pip-version-check",
        *args,
        **options,
    )


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    python = create(folder)
    run(
        python,
        "-m",
        "build",
        "--no-isolation",
        "--outdir",
        folder / "dist",
        ROOT / "python",
    )
    pip(python, "install", "--ignore-installed", *folder.glob("dist/*.whl"))
