import sottodb
from llama_index.core import VectorStoreIndex
from llama_index.core.embeddings import BaseEmbedding
from llama_index.core.schema import TextNode
from llama_index.vector_stores.chroma import ChromaVectorStore
from sklearn.feature_extraction.text import HashingVectorizer


class WordCounts(BaseEmbedding):
    """Needs no download. Put your own model in its place."""

    def _get_text_embedding(self, text: str) -> list[float]:
        return list(HashingVectorizer(n_features=512).transform([text]).toarray()[0])

    def _get_query_embedding(self, query: str) -> list[float]:
        return self._get_text_embedding(query)

    async def _aget_query_embedding(self, query: str) -> list[float]:
        return self._get_text_embedding(query)


clauses = sottodb.connect(store="./store").get_or_create_collection("clauses")
store = ChromaVectorStore(chroma_collection=clauses)
index = VectorStoreIndex.from_vector_store(store, embed_model=WordCounts())
index.insert_nodes(
    [
        TextNode(id_="rent", text="The rent is due on the first of each month."),
        TextNode(id_="pets", text="The tenant may keep one cat."),
    ]
)
print(index.as_retriever().retrieve("when is the rent due?")[0].get_content())
