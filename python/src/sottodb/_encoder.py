"""The embedding function of a collection that seals one of Sotto's encoders."""

import weakref
from typing import TYPE_CHECKING, Any

import numpy as np
from chromadb.api.types import Documents, EmbeddingFunction, Embeddings
from chromadb.utils.embedding_functions import register_embedding_function

from ._process import GatewayError

if TYPE_CHECKING:
    from ._client import API

# Chroma builds an embedding function from its configuration alone, with no client.
clients: weakref.WeakSet[API] = weakref.WeakSet()


@register_embedding_function
class SealedEncoder(EmbeddingFunction[Documents]):
    """Has the collection's gateway encode texts."""

    def __init__(self, collection: str) -> None:
        self._collection = collection

    def __call__(self, input: Documents) -> Embeddings:
        return self._encode(input, queries=False)

    def embed_query(self, input: Documents) -> Embeddings:
        return self._encode(input, queries=True)

    def _encode(self, texts: Documents, queries: bool) -> Embeddings:
        if not all(isinstance(text, str) for text in texts):
            raise ValueError("a sealed encoder takes only texts from Python")
        path = f"/sotto/v1/collections/{self._collection}/encode"
        for client in list(clients):
            try:
                answer = client._session.request(
                    "POST", path, json={"texts": texts, "queries": queries}
                )
            except GatewayError:
                continue
            if answer.status_code != 404:
                client._raise_chroma_error(answer)
                return list(np.array(answer.json()["vectors"], dtype=np.float32))
        raise GatewayError("no open client has the collection")

    @staticmethod
    def name() -> str:
        return "sotto"

    def get_config(self) -> dict[str, Any]:
        return {"collection": self._collection}

    @staticmethod
    def build_from_config(config: dict[str, Any]) -> SealedEncoder:
        # The id goes into a path.
        return SealedEncoder(bytes.fromhex(config["collection"]).hex())
