import { ChromaClient } from "chromadb";

const client = new ChromaClient({
  host: "127.0.0.1",
  port: Number(process.argv[2] ?? 8000),
  headers: { "X-Chroma-Token": process.env.SOTTO_GATEWAY_TOKEN },
});
const visits = await client.getOrCreateCollection({ name: "visits", embeddingFunction: null });
await visits.upsert({
  ids: ["a", "b", "c"],
  embeddings: [[1, 0], [0.8, 0.6], [0, 1]],
  documents: ["Started a statin", "Reports muscle pain", "Sprained an ankle"],
  metadatas: [{ year: 2023 }, { year: 2024 }, { year: 2024 }],
});
const found = await visits.query({ queryEmbeddings: [[1, 0.1]], where: { year: 2024 } });
console.log(JSON.stringify(found.documents));
