"""Chroma's client on Sotto, a vector database whose server cannot read the data.

`connect` returns a client, and `migrate` copies a Chroma database into it.
"""

from ._client import Client, connect
from ._migrate import MigrationError, migrate
from ._process import GatewayError

__all__ = ["Client", "GatewayError", "MigrationError", "connect", "migrate"]
