"""Spells values as the command reads them from a table; see internal/table/cell.go."""

import numbers
import re
import unicodedata
from typing import Any

import numpy as np

MISSING = {"", "?", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN"}
MISSING |= {"-nan", "NaT", "NULL", "null", "None", r"\N"}
WHOLE = re.compile(r"[-+−]?([0-9]+|[1-9][0-9]{0,2}([,'’ \u00a0\u202f][0-9]{3})+)\.0")


class ExportError(ValueError):
    """A model file cannot do what the estimator does. Nothing was written."""


def is_nan(value: Any) -> bool:
    """Also knows pandas' NA, which refuses to be compared."""
    return not isinstance(value, str) and str(value) in ("nan", "<NA>")


def category(value: Any) -> str:
    plain = value is None or isinstance(value, str | numbers.Real | np.bool_)
    if not plain and not is_nan(value):
        raise ExportError(f"{value!r} has no one spelling in a table: make it a string")
    text = str(value).strip()
    if text in MISSING:
        return ""
    return text[:-2] if WHOLE.fullmatch(text) else unicodedata.normalize("NFC", text)


def classes(values: Any) -> list[str]:
    spelled: dict[str, Any] = {}
    for value in values:
        text = "None" if str(value) == "None" else category(value)
        if not text:
            raise ExportError(f"the class '{value}' is a missing value in a table")
        if text in spelled:
            raise ExportError(
                f"the classes '{spelled[text]}' and '{value}' are the same in a table"
            )
        spelled[text] = value
    return list(spelled)


def check_names(names: list[str], label: str) -> None:
    """Refuses columns that a table's header could not tell apart."""
    seen: dict[str, str] = {}
    for name in [label, *names]:
        folded = " ".join(unicodedata.normalize("NFKC", name).lower().split())
        if not folded:
            raise ExportError("a column has no name")
        if folded in seen:
            raise ExportError(
                f"the columns {seen[folded]!r} and {name!r} are the same in a table, "
                "whose label is a column too: rename one"
            )
        seen[folded] = name
