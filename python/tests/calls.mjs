// Makes each kind of call on the gateway whose port it is given.
import { deepEqual } from "node:assert/strict";
import { ChromaClient } from "chromadb";

const client = new ChromaClient({
  host: "127.0.0.1",
  port: Number(process.argv[2]),
  headers: { "X-Chroma-Token": process.env.SOTTO_GATEWAY_TOKEN },
});
const fruit = await client.createCollection({ name: "calls", embeddingFunction: null });
const ids = async (filters) => (await fruit.get(filters)).ids;

await fruit.add({
  ids: ["a", "b"],
  embeddings: [[1, 0], [0, 1]],
  documents: ["red apple", "green pear"],
  metadatas: [{ n: 1 }, { n: 2 }],
});
await fruit.upsert({
  ids: ["b", "c"],
  embeddings: [[0, 2], [3, 0]],
  documents: ["ripe pear", "red plum"],
  metadatas: [{ ripe: true }, { n: 3 }],
});
await fruit.update({ ids: ["a"], metadatas: [{ n: 1.5 }] });
deepEqual(await fruit.count(), 3);

const all = await fruit.get({ include: ["embeddings", "documents", "metadatas"] });
deepEqual(all.embeddings, [[1, 0], [0, 2], [3, 0]]);
deepEqual(all.documents, ["red apple", "ripe pear", "red plum"]);
deepEqual(all.metadatas, [{ n: 1.5 }, { n: 2, ripe: true }, { n: 3 }]);
deepEqual(await ids({ where: { n: { $gte: 2 } } }), ["b", "c"]);
deepEqual(await ids({ whereDocument: { $contains: "red" } }), ["a", "c"]);

const queryEmbeddings = [[0, 0]];
const found = await fruit.query({ queryEmbeddings });
deepEqual(found.ids, [["a", "b", "c"]]);
deepEqual(found.distances[0].map((d) => d.toFixed(2)), ["1.00", "4.00", "9.00"]);
const filters = { where: { n: { $gte: 2 } }, whereDocument: { $contains: "red" } };
deepEqual((await fruit.query({ queryEmbeddings, ...filters })).ids, [["c"]]);

await fruit.delete({ ids: ["a"] });
await fruit.delete({ where: { ripe: true } });
deepEqual(await ids({}), ["c"]);
console.log("done");
