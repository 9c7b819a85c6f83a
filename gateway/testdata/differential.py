"""Sends the same random calls to a real Chroma server and to a gateway.

Takes the gateway's URL, its token and a seed. It fails at the first call whose
records, distances or kind of error differ, and otherwise prints what it compared.
"""

import json
import random
import sys
import warnings
from collections import Counter

import numpy as np
from chromadb.errors import ChromaError
from sides import Side, chroma_server, described, distances, hits, same, same_records

DIMENSION = 8
WORDS = [
    "alpha",
    "Alpha",
    "beta",
    "naïve",
    "数据",
    "50%",
    "a_b",
    "x.y",
    "٣",
    "7",
    "<b>",
]
PATTERNS = [r"^alpha", r"(?i)ALPHA \w+", r"\d", r"^\w+$", r"[\w%]{5}\s", r"x\.y|数"]
# So wide a search that Chroma's misses little.
EXACT = {"ef_search": 4000, "ef_construction": 200, "num_threads": 1}


class Run:
    def __init__(self, sides, seed):
        self.sides, self.rng, self.counts = sides, random.Random(seed), Counter()
        self.pool, self.space = 0, "l2"

    def both(self, what, call, compare=same):
        """Make a call on both sides, and return Chroma's result."""
        results = []
        for side in self.sides:
            try:
                results.append(call(side))
            except (ChromaError, ValueError) as error:
                results.append(error)
        try:
            if any(isinstance(r, Exception) for r in results):
                assert type(results[0]) is type(results[1]), (
                    f"the outcomes are {results}"
                )
                self.counts["errors"] += 1
            else:
                compare(*results)
                self.counts["answers"] += 1
        except AssertionError as error:
            sys.exit(f"{self.space}, {what!s:.1500}\n{error!s:.3000}")
        return results[0]

    def call(self, method, compare=same, **arguments):
        def on(side):
            return getattr(side.collection, method)(**arguments)

        return self.both((method, arguments), on, compare)

    def maybe(self, chance, make):
        return make() if self.rng.random() < chance else None

    def some_ids(self, most):
        count = self.rng.randint(1, most)
        return [f"id {n}é" for n in self.rng.sample(range(self.pool), count)]

    def vector(self, dimension=DIMENSION):
        return [self.rng.gauss(0.2, 0.5) for _ in range(dimension)]

    def value(self, field):
        pick = self.rng.choice
        return {
            "whole": lambda: pick([-1, 0, 1, 2, 3, 2**53 + 1]),
            "real": lambda: pick([-1.5, 0.0, 1.0, 2.25, 1e20]),
            "word": lambda: pick(WORDS + [""]),
            "a.b": lambda: pick([True, False]),
            "any": lambda: pick([1, 1.0, "1", True, 0, False, "alpha"]),
        }[field]()

    def field(self):
        return self.rng.choice(["whole", "real", "word", "a.b", "any"])

    def metadata(self, removals):
        fields = {}
        for _ in range(self.rng.randint(1, 4)):
            name = self.field()
            fields[name] = self.value(name)
            if name != "any" and self.rng.random() < 0.25:
                fields[name] = [self.value(name) for _ in range(self.rng.randint(1, 3))]
            elif removals and self.rng.random() < 0.2:
                fields[name] = None
        return fields

    def document(self):
        return " ".join(self.rng.choices(WORDS, k=self.rng.randint(0, 4)))

    def where(self, depth=0):
        if depth < 2 and self.rng.random() < 0.3:
            clauses = [self.where(depth + 1) for _ in range(self.rng.randint(2, 3))]
            return {self.rng.choice(["$and", "$or"]): clauses}
        name = self.field()
        operator = self.rng.choice(
            [None, "$eq", "$ne", "$in", "$nin", "$contains", "$not_contains"]
            + ["$gt", "$gte", "$lt", "$lte"] * (name in ("whole", "real"))
        )
        operand = self.value(name)
        if operator in ("$in", "$nin"):
            operand = [operand] if name == "any" else [operand, self.value(name)]
        return {name: {operator: operand} if operator else operand}

    def where_document(self, depth=0):
        if depth < 2 and self.rng.random() < 0.3:
            clauses = [self.where_document(depth + 1) for _ in range(2)]
            return {self.rng.choice(["$and", "$or"]): clauses}
        operator = self.rng.choice(
            ["$contains", "$not_contains", "$regex", "$not_regex"]
        )
        return {operator: self.rng.choice(PATTERNS if "regex" in operator else WORDS)}

    def filters(self):
        return {
            "where": self.maybe(0.5, self.where),
            "where_document": self.maybe(0.3, self.where_document),
        }

    def include(self):
        parts = ["documents", "metadatas", "embeddings", "uris"]
        return self.rng.sample(parts, self.rng.randint(0, 4))

    def write(self, method=None, ids=None):
        method = method or self.rng.choice(["add", "upsert", "update"])
        dimension = DIMENSION + (ids is None and self.rng.random() < 0.05)
        ids = ids or self.some_ids(6)

        def column(chance, make):
            return self.maybe(chance, lambda: [make() for _ in ids])

        embeddings = column(
            0.5 if method == "update" else 1, lambda: self.vector(dimension)
        )
        self.call(
            method,
            ids=ids,
            embeddings=embeddings,
            metadatas=column(
                0.8, lambda: self.maybe(0.9, lambda: self.metadata(method != "add"))
            ),
            # Without embeddings, the client would compute them from these.
            documents=embeddings
            and column(0.7, lambda: self.maybe(0.9, self.document)),
            uris=embeddings and column(0.2, lambda: f"file:{self.rng.randrange(9)}"),
        )

    def delete(self):
        if self.rng.random() < 0.5:
            # Chroma counts the ids that it was given, and the gateway those that existed.
            self.call("delete", lambda *_: None, ids=self.some_ids(4))
        elif self.rng.random() < 0.5:
            self.call("delete", ids=self.some_ids(12), where=self.where())
        else:
            limit = self.rng.randint(0, 3)
            self.call("delete", where_document=self.where_document(), limit=limit)

    def get(self):
        got = self.call(
            "get",
            same_records,
            ids=self.maybe(0.3, lambda: self.some_ids(20)),
            limit=self.maybe(0.8, lambda: self.rng.randint(0, 30)),
            offset=self.maybe(0.3, lambda: self.rng.randint(0, 15)),
            include=self.include(),
            **self.filters(),
        )
        self.counts["records"] += len(got["ids"]) if isinstance(got, dict) else 0

    def query(self):
        dimension = DIMENSION - (self.rng.random() < 0.05)
        vectors = [self.vector(dimension) for _ in range(self.rng.randint(1, 3))]
        # Chroma fails on a query that names a missing id.
        ids = self.maybe(
            0.2, lambda: self.sides[0].collection.get(self.some_ids(20))["ids"]
        )
        choice, k = {"ids": ids or None, **self.filters()}, self.rng.randint(1, 12)

        def compare(theirs, ours):
            eligible = self.sides[0].collection.get(include=["embeddings"], **choice)
            same(len(theirs["ids"]), len(ours["ids"]))
            for n, vector in enumerate(vectors):
                exact = distances(self.space, eligible, vector)
                self.same_hits(hits(theirs, n), hits(ours, n), exact, k)

        include = self.include() + ["distances"]
        self.call(
            "query",
            compare,
            query_embeddings=vectors,
            n_results=k,
            include=include,
            **choice,
        )

    def same_hits(self, theirs, ours, exact, k):
        """Chroma's index can miss a record, so its own vectors say which are nearest."""
        # No vector here is much longer than 2, nor further than that from the centre.
        tolerance = {"cosine": 1e-4, "ip": 4e-4, "l2": 8e-4}[self.space]
        given = [hit["distances"][0] for hit in ours.values()]
        assert all(type(d) is float and (d >= 0 or self.space == "ip") for d in given)
        for expected in (
            sorted(exact.values())[:k],
            [exact.get(key, np.inf) for key in ours],
        ):
            same(len(expected), len(given))
            np.testing.assert_allclose(given, expected, rtol=0, atol=tolerance)
        for key, hit in ours.items():
            if key in theirs:
                same_records(theirs[key], hit)
                assert (
                    abs(theirs[key]["distances"][0] - hit["distances"][0]) <= tolerance
                ), key
            self.counts["hits" if key in theirs else "missed"] += 1

    def records(self, name, space, bulk, steps):
        self.space, self.pool = space, bulk + 40
        for side in self.sides:
            side.collection = side.client.create_collection(
                name,
                configuration={"hnsw": {"space": space, **EXACT}},
                embedding_function=None,
            )
        self.query()
        self.write("add", [f"id {n}é" for n in range(max(bulk, 5))])
        actions = [self.write] * 4 + [self.get, self.query] * 3 + [self.delete]
        for step in range(steps):
            self.rng.choice(actions)()
            if bulk and step == steps // 2:
                self.write(
                    "upsert",
                    self.rng.sample([f"id {n}é" for n in range(self.pool)], bulk),
                )
        self.call("count")
        self.call("peek", same_records)
        self.call(
            "get",
            same_records,
            include=["documents", "metadatas", "embeddings", "uris"],
        )

    def refusals(self):
        one = {"ids": ["x"], "embeddings": [self.vector()]}
        bad_wheres = [
            {},
            {"a": 1, "b": 2},
            {"$not": {"a": 1}},
            {"a": None},
            {"a": [1]},
            "a",
        ]
        bad_wheres += [
            {"a": {op: v}} for op, v in [("$gt", "b"), ("$in", []), ("$in", [1, "b"])]
        ]
        bad_wheres += [
            {"a": {"$exists": True}},
            {"a": {"$regex": "b"}},
            {"$or": {"a": 1}},
        ]
        for call, body in [
            ("add", {"ids": ["x"]}),
            ("add", {"embeddings": [self.vector()]}),
            ("add", {**one, "ids": [""]}),
            ("add", {**one, "ids": [7]}),
            ("add", {**one, "ids": ["x", "y"]}),
            ("add", {**one, "documents": ["a", "b"]}),
            ("add", {**one, "embeddings": [[None] * DIMENSION]}),
            (
                "add",
                {**one, "embeddings": ["AADAfwAAwH8AAMB/AADAfwAAwH8AAMB/AADAfwAAwH8="]},
            ),
            ("add", {**one, "embeddings": ["no base64"]}),
            ("add", {**one, "embeddings": [[]]}),
            ("add", {"ids": [], "embeddings": []}),
            *(
                (call, {**one, "metadatas": [{name: value}]})
                for call in ("add", "upsert", "update")
                for name, value in [
                    ("$a", 1),
                    ("#a", 1),
                    ("", 1),
                    ("a", {}),
                    ("a", [1, "b"]),
                ]
            ),
            ("add", {**one, "metadatas": [{"a": None}]}),
            ("delete", {"ids": []}),
            ("delete", {"ids": ["x"], "limit": 1}),
            ("get", {"limit": -1}),
            ("get", {"include": ["everything"]}),
            *(("get", {"where": where}) for where in bad_wheres),
            *(
                ("get", {"where_document": where})
                for where in [
                    {},
                    {"$contains": 1},
                    {"$like": "a"},
                    {"$regex": "("},
                    {"$and": 1},
                ]
            ),
            ("query", {}),
            ("query", {"query_embeddings": []}),
            ("query", {"query_embeddings": [self.vector()], "n_results": 0}),
            ("query", {"query_embeddings": [self.vector()], "n_results": -1}),
            ("fork", {"new_name": "twin"}),
        ]:
            status, _ = self.both((call, body), lambda s, c=call, b=body: s.post(c, b))
            self.counts["errors"] += status >= 400
        self.call("count")

    def collections(self, steps):
        names = ["one", "two", "Two", "a.b-c_d", "a", "a..b", "1.2.3.4", "-ab", "a b c"]
        settings = [
            {},
            {"embedding_function": None},
            {
                "metadata": {
                    "hnsw:space": "cosine",
                    "hnsw:M": 20,
                    "whole": 1,
                    "real": 1.0,
                }
            },
            {"metadata": {"hnsw:space": "ip", "on": True}, "embedding_function": None},
            {"metadata": {"hnsw:space": "far"}},
            {"metadata": {"hnsw:colour": "red"}},
            {"configuration": {"hnsw": {"space": "ip", "ef_search": 9}}},
        ]
        changes = [
            {"metadata": {"v": 2.0}},
            {"configuration": {"hnsw": {"ef_search": 5}}},
        ]
        for _ in range(steps):
            name = self.rng.choice(names[:4] if self.rng.random() < 0.8 else names)
            given, change = self.rng.choice(settings), self.rng.choice(changes)
            actions = self.collection_calls(name, json.dumps(given), change)
            action = self.rng.choice(sorted(actions))
            self.both(
                (action, name, given, change), lambda s, f=actions[action]: f(s.client)
            )

    @staticmethod
    def collection_calls(name, given, change):
        def use_after_deleting(client):
            stale = client.get_collection(name)
            client.delete_collection(name)
            client.create_collection(name)
            return stale.count()

        def page(client):
            pages = [
                client.list_collections(limit=2, offset=n) for n in range(0, 12, 2)
            ]
            return [len(p) for p in pages], sorted(
                described(c) for p in pages for c in p
            )

        return {
            "create": lambda c: described(
                c.create_collection(name, **json.loads(given))
            ),
            "ensure": lambda c: described(
                c.get_or_create_collection(name, **json.loads(given))
            ),
            "get": lambda c: described(c.get_collection(name)),
            "by id": lambda c: described(
                c.get_collection_by_id(c.get_collection(name).id)
            ),
            "modify": lambda c: c.get_collection(name).modify(**change),
            "delete": lambda c: c.delete_collection(name),
            "stale": use_after_deleting,
            "count": lambda c: c.count_collections(),
            "list": page,
        }


def main():
    url, token, seed = sys.argv[1:]
    warnings.simplefilter("ignore")  # about the settings that are wrong on purpose
    with chroma_server() as theirs:
        run = Run([Side(theirs, token), Side(url, token)], int(seed))
        run.collections(100)
        for space in ("l2", "cosine", "ip"):
            run.records(f"tail-{space}", space, bulk=0, steps=70)
            run.records(f"index-{space}", space, bulk=1030, steps=50)
        run.refusals()
    print(json.dumps(run.counts))


if __name__ == "__main__":
    main()
