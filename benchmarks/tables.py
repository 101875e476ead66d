"""Time reading, typing and writing a table: python benchmarks/tables.py [ROWS]"""

import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa

from outgrow.io.output import write_table
from outgrow.io.readers import read_table
from outgrow.io.source import Hints
from outgrow.schema.fields import Field
from outgrow.schema.kinds import guess_kind


def make(rows: int) -> pa.Table:
    """Eight columns of numbers, a date and a class."""
    rng = np.random.default_rng(0)
    numbers = {f"x{place}": rng.normal(size=rows).round(4) for place in range(8)}
    days = np.datetime64("2020-01-01") + rng.integers(0, 2000, rows)
    return pa.table({**numbers, "day": days, "teacher": rng.choice(["cat", "dog"], rows)})


def write_cases(folder: Path, table: pa.Table) -> None:
    write_table(folder / "plain.csv", [table])
    write_table(folder / "table.parquet", [table])
    text = (folder / "plain.csv").read_text()
    (folder / "quoted.csv").write_text(text.replace("cat", '"cat, tabby"'))
    (folder / "decimal-comma.csv").write_text(text.replace(",", ";").replace(".", ","))
    with (folder / "records.jsonl").open("w") as file:
        for batch in table.to_batches(50_000):
            file.writelines(json.dumps(row, default=str) + "\n" for row in batch.to_pylist())


def main(rows: int) -> None:
    print(f"{rows:,} rows x 10 columns, processor seconds\n{'file':20}{'read':>8}{'type':>8}{'write':>8}")
    with tempfile.TemporaryDirectory() as name:
        write_cases(Path(name), make(rows))
        for path in sorted(Path(name).iterdir()):
            times = [time.process_time()]
            table = read_table(path, Hints(("teacher",)))
            times.append(time.process_time())
            sample = table[:16_384]
            fields = [Field.fit(sample, name, str(guess_kind(sample, name).kind), []) for name in table.names]
            columns = [field.read(table, field.name) for field in fields]
            times.append(time.process_time())
            write_table(Path(name, "labels.parquet" if path.suffix == ".parquet" else "labels.csv"), [table.cells])
            times.append(time.process_time())
            assert (len(columns[0]), columns[0].dtype) == (rows, np.float64)
            print(f"{path.name:20}" + "".join(f"{seconds:8.2f}" for seconds in np.diff(times)))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
