import numpy as np
import sottodb

with sottodb.connect(store="./store") as client:
    notes = client.get_or_create_collection("notes", embedding_function=None)
    notes.upsert(
        ids=["a", "b", "c"],
        embeddings=np.array([[1.0, 0.0], [0.8, 0.6], [0.0, 1.0]], np.float32),
        documents=["Started a statin", "Reports muscle pain", "Sprained an ankle"],
        metadatas=[{"year": 2023}, {"year": 2024}, {"year": 2024}],
    )
    query = np.array([[1.0, 0.1]], np.float32)
    found = notes.query(query_embeddings=query, where={"year": 2024})
    print(found["documents"])
