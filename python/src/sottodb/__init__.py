"""Chroma's client on Sotto, a vector database whose server cannot read the data.

`connect` returns a client, and `migrate` copies a Chroma database into it.
`export_model` writes a scikit-learn classifier as a file for `sotto model`.
"""

from ._client import Client, connect
from ._export import export_model
from ._migrate import MigrationError, migrate
from ._process import GatewayError
from ._spelling import ExportError

__all__ = [
    "Client",
    "ExportError",
    "GatewayError",
    "MigrationError",
    "connect",
    "export_model",
    "migrate",
]
