// Uses a gateway through Chroma's JavaScript client. Takes its URL and its token.
const assert = require("node:assert/strict");
const { ChromaClient, ChromaNotFoundError, ChromaUnauthorizedError, ChromaUniqueError } = require("chromadb");

const [url, token] = process.argv.slice(2);
const connect = (headers) => new ChromaClient({ host: "127.0.0.1", port: Number(new URL(url).port), headers });
const embeddingFunction = { generate: async (texts) => texts.map((text) => [text.length, 1]) };

async function main() {
  await assert.rejects(connect({}).heartbeat(), ChromaUnauthorizedError);
  const client = connect({ Authorization: `Bearer ${token}` });
  assert.equal(await client.version(), "1.0.0");

  const settings = { name: "notes", embeddingFunction, configuration: { hnsw: { space: "cosine" } } };
  await client.createCollection({ ...settings, metadata: { ward: "B" } });
  await assert.rejects(client.createCollection(settings), ChromaUniqueError);
  const notes = await client.getOrCreateCollection(settings);
  assert.deepEqual([notes.metadata, notes.configuration.hnsw.space], [{ ward: "B" }, "cosine"]);

  await notes.add({ ids: ["b", "a"], documents: ["x", "long"], metadatas: [{ n: 1, tags: ["t"] }, { n: 2.5 }] });
  await notes.upsert({ ids: ["c"], embeddings: [[-1, 0]], uris: ["file:c"] });
  await notes.update({ ids: ["b"], metadatas: [{ n: 3 }] });
  const found = await notes.query({ queryTexts: ["four"], nResults: 2 });
  assert.deepEqual([found.ids, found.documents], [[["a", "b"]], [["long", "x"]]]);
  assert.ok(Math.abs(found.distances[0][1] - (1 - 5 / Math.sqrt(34))) < 1e-4);

  const all = await notes.get({ include: ["embeddings", "metadatas", "uris"] });
  assert.deepEqual(all.embeddings, [[1, 1], [4, 1], [-1, 0]]);
  assert.deepEqual([all.metadatas, all.uris], [[{ n: 3, tags: ["t"] }, { n: 2.5 }, null], [null, null, "file:c"]]);
  assert.deepEqual((await notes.get({ where: { tags: { $contains: "t" } } })).ids, ["b"]);
  await notes.delete({ whereDocument: { $contains: "on" } });
  assert.deepEqual([await notes.count(), (await notes.peek({})).ids], [2, ["b", "c"]]);

  await notes.modify({ metadata: { ward: "C" }, configuration: { hnsw: { ef_search: 5 } } });
  assert.deepEqual((await client.listCollections()).map((c) => c.metadata), [{ ward: "C" }]);
  await client.deleteCollection({ name: "notes" });
  await assert.rejects(client.getCollection({ name: "notes" }), ChromaNotFoundError);
  assert.equal(await client.countCollections(), 0);
  console.log("done");
}

main();
