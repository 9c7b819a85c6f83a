"""Puts the sotto command in a wheel, and its Go source in a source distribution."""

import os
import platform
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# Go's names for processors, where they differ from Python's.
GOARCH = {"x86_64": "amd64", "aarch64": "arm64", "i686": "386", "armv7l": "arm"}

# What a package needs on any platform, and nothing else that lies in a clone.
SOURCES = "GoFiles IgnoredGoFiles SFiles HFiles IgnoredOtherFiles EmbedFiles"


def go(module: Path, *args: str, **variables: str) -> str:
    program = shutil.which("go")
    if program is None:
        raise SystemExit(
            "Building sottodb needs Go 1.27 or later, and `go` is not on PATH. "
            "Install Go, or install a wheel that was built on a machine with Go."
        )
    done = subprocess.run(
        [program, *args],
        cwd=module,
        env={**os.environ, "CGO_ENABLED": "0", "GOWORK": "off", **variables},
        stdout=subprocess.PIPE,
        encoding="utf-8",
        check=False,
    )
    if done.returncode != 0:
        raise SystemExit(f"`go {args[0]}` failed, with the message above.")
    return done.stdout


def sources(module: Path) -> list[Path]:
    template = "".join(
        "{{range ." + kind + '}}{{$.Dir}}/{{.}}{{"\\n"}}{{end}}'
        for kind in SOURCES.split()
    )
    listed = go(module, "list", "-e", "-find", "-f", template, "./...").splitlines()
    files = [Path(name).resolve() for name in listed if not name.endswith("_test.go")]
    return [module / "go.mod", module / "go.sum", *files]


def compile_command(module: Path, command: Path) -> None:
    """Builds for the platform of this Python, whatever Go is set to build for."""
    machine = platform.machine().lower()
    flags = ["-trimpath", "-buildvcs=false", "-ldflags=-s -w", f"-o={command}"]
    target = {"GOOS": platform.system().lower(), "GOARCH": GOARCH.get(machine, machine)}
    go(module, "build", *flags, "./cmd/sotto", **target)


def platform_tag() -> str:
    if platform.system() == "Darwin":
        # Python may be universal and support older systems. Go's output is neither.
        return f"macosx_12_0_{platform.machine()}"
    return sysconfig.get_platform().replace("-", "_").replace(".", "_")


class Hook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.scratch = tempfile.TemporaryDirectory()
        module = self.go_module()
        if self.target_name == "sdist":
            for file in sources(module):
                place = f"go/{file.relative_to(module).as_posix()}"
                build_data["force_include"][str(file)] = place
            return
        name = "sotto.exe" if os.name == "nt" else "sotto"
        command = Path(self.scratch.name, name)
        compile_command(module, command)
        build_data["shared_scripts"][str(command)] = name
        build_data.update(pure_python=False, tag=f"py3-none-{platform_tag()}")

    def finalize(self, version: str, build_data: dict[str, Any], artifact: str) -> None:
        self.scratch.cleanup()

    def go_module(self) -> Path:
        root = Path(self.root).resolve()
        for folder in root / "go", root.parent:
            if (folder / "cmd" / "sotto").is_dir():
                return folder
        raise SystemExit(f"Sotto's Go source is not beside {root}: use a whole clone.")
