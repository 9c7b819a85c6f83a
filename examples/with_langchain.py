import sottodb
from langchain_chroma import Chroma
from langchain_core.embeddings import Embeddings
from sklearn.feature_extraction.text import HashingVectorizer


class WordCounts(Embeddings):
    """Needs no download. Put your own model in its place."""

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return [self.embed_query(text) for text in texts]

    def embed_query(self, text: str) -> list[float]:
        return list(HashingVectorizer(n_features=512).transform([text]).toarray()[0])


store = Chroma("letters", WordCounts(), client=sottodb.connect(store="./store"))
store.add_texts(
    ["Statins can cause muscle pain.", "Rest a sprained ankle for two days."],
    ids=["statins", "ankle"],
)
print(store.similarity_search("what causes muscle pain?", k=1)[0].page_content)
