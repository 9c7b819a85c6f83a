"""The build backend of the repository's root, which builds this folder instead."""

import os

from hatchling import build

os.chdir(os.path.dirname(os.path.abspath(__file__)))


def __getattr__(hook: str) -> object:
    return getattr(build, hook)
