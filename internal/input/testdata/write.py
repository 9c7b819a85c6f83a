"""Write sample files with NumPy and pyarrow into the current folder.

Every file in same/ holds ROWS. The Go test that runs this says what the rest hold.
"""

import datetime
import decimal
import os

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

ROWS = np.arange(1500).reshape(300, 5) * 7 % 101


def lists(kind, rows=ROWS):
    values = pa.array(rows.ravel().astype(kind))
    return pa.FixedSizeListArray.from_arrays(values, rows.shape[1])


def parquet(name, columns, **options):
    pq.write_table(pa.table(columns), f"{name}.parquet", **options)


os.mkdir("same")
for kind in ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8", "g"]:
    np.save(f"same/{kind}.npy", ROWS.astype(kind))
    np.save(f"same/{kind}-swapped.npy", ROWS.astype(f">{kind}", order="F"))
    if kind != "g":
        parquet(f"same/{kind}", {"v": lists(kind)})
for version in (2, 3):
    with open(f"same/version{version}.npy", "wb") as file:
        np.lib.format.write_array(file, ROWS, (version, 0))
for name, kind in {"fvecs": "<f4", "ivecs": "<i4", "bvecs": "u1"}.items():
    with open(f"same/a.{name}", "wb") as file:
        file.writelines(b"\5\0\0\0" + row.astype(kind).tobytes() for row in ROWS)
np.savez("same/stored.npz", ROWS)
np.savez_compressed("same/packed.npz", x=np.asfortranarray(ROWS), norms=ROWS[:, 0])
np.savez("same/named.npz", other=ROWS + 1, embeddings=ROWS)
np.savetxt("same/spaces.csv", ROWS)
np.savetxt("same/header.csv", ROWS, delimiter=",", header="a,b,c,d,e")

small = {"row_group_size": 128, "data_page_size": 64, "write_batch_size": 7}
for codec in ("none", "snappy", "gzip", "brotli", "zstd", "lz4"):
    for version in ("1.0", "2.0"):
        parquet(
            f"same/{codec}{version}",
            {"v": pa.array(ROWS.tolist(), pa.list_(pa.float32()))},
            compression=codec,
            data_page_version=version,
            dictionary_pagesize_limit=100,
            write_page_checksum=True,
            **small,
        )
for kind, encoding in {"f4": "BYTE_STREAM_SPLIT", "i8": "DELTA_BINARY_PACKED"}.items():
    options = {"use_dictionary": False, "column_encoding": encoding}
    parquet(f"same/{encoding}", {"v": lists(kind)}, **options)
decimals = pa.array(ROWS.tolist(), pa.large_list(pa.decimal128(9, 2)))
parquet("same/decimal", {"v": decimals})

np.save("bool.npy", np.array([[True, False]]))
np.save("long.npy", np.array([[-0.1, 0, 1e-40, 3e38]], "g"))
np.save("huge.npy", np.array([[1e39]], "g"))
np.save("complex.npy", np.array([[1j]]))
np.savez("ids.npz", x=ROWS[:2, :1], ids=["é", "bb"], labels=np.array([-1, 2], "i2"))
np.savez("short.npz", x=ROWS, ids=[1])
np.savez("two.npz", train=ROWS, test=ROWS)
parquet("bool", {"v": [[True, False]]}, data_page_version="2.0")
parquet("null", {"v": [[1.0], None]})
parquet("hole", {"v": [[1.0, 2.0], [1.0, None]]})
parquet("empty", {"v": [[1.0], []]})
parquet("two", {"a": [[1.0]], "b": [[1.0]]})
parquet("index", {"v": [[1.0]], "__index_level_0__": ["k"]})
parquet("json", {"v": [[1.0]], "metadata": ['{"a": 1}'], "text": ["t"]})
parquet(
    "records",
    {
        "ID": pa.array([2**64 - 1, 7], pa.uint64()),
        "counts": [[1, None], []],
        "embedding": [[0.5], [1.5]],
        "document": [b"\xff", None],
        "metadata": [{"a": [{"b": 1}, {"b": 2}], "c": None}, None],
        "map": pa.array(
            [[("k", [True])], None], pa.map_(pa.utf8(), pa.list_(pa.bool_()))
        ),
        "day": [datetime.date(2024, 2, 29), None],
        "at": pa.array([1500, None], pa.timestamp("ms", "UTC")),
        "price": [decimal.Decimal("-1.50"), None],
        "score": [float("nan"), 0.1],
    },
)
flat = {
    "x": pa.array([0.1, None, 3] * 100, pa.float32()),
    "kind": pa.array(["a", "b", None] * 100).dictionary_encode(),
    "ok": [True, False, None] * 100,
    "name": [f"name {i}" for i in range(300)],
}
parquet("flat", flat, **small)
for encoding in ("DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"):
    options = {"use_dictionary": False, "column_encoding": {"name": encoding}}
    parquet(f"flat-{encoding}", flat, data_page_version="2.0", **options)
