"""LangChain's own tests of a vector store."""

import pytest
from langchain_chroma import Chroma
from langchain_tests.integration_tests import VectorStoreIntegrationTests


class TestSotto(VectorStoreIntegrationTests):
    @pytest.fixture
    def vectorstore(self, client):
        return Chroma(embedding_function=self.get_embeddings(), client=client)
