"""Time and peak memory of a very large warehouse, each step a process of its own.

python -m benchmarks.million [--rows N] [--folder DIR]

At full size it needs 10 GB of free disk, which it gives back.
"""

import argparse
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.process import Step, measure

WIDTH = 768
ADDED = 100
CONDITIONS = ["melanoma", "nevus", "basal cell carcinoma", "eczema", "psoriasis", "tinea", "vitiligo", "urticaria"]


def run(rows: int = 1_000_000, *, folder: Path | None = None) -> dict[str, Step]:
    """Each step by name. The files are made in a temporary folder within `folder`."""
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        first, later = (Path(scratch, name) for name in ("first", "later"))
        write_cohort(first, range(rows))
        write_cohort(later, range(rows, rows + ADDED))
        into = ["-e", "e", "-c", "big"]
        by_tone = "SELECT tone_group, category, count(*) AS n FROM embedded_images GROUP BY ALL ORDER BY ALL"
        nearest = "SELECT image_id, similarity FROM similar_images('embedded_images', 'e', 'big', 'img-0') LIMIT 10"
        commands = {
            "ingest": ["ingest", f"{first}.csv", "--as", "big"],
            "import vectors": ["import-embeddings", f"{first}.npz", *into],
            "tone × category": ["sql", "--format", "csv", by_tone],
            "similarity search": ["sql", "--format", "csv", nearest],
            f"add {ADDED} rows": ["ingest", f"{later}.csv", "--as", "big"],
            f"add {ADDED} vectors": ["import-embeddings", f"{later}.npz", *into],
        }
        warehouse = Path(scratch, "warehouse")
        return {name: measure("dermhouse", "-w", warehouse, *arguments) for name, arguments in commands.items()}


def write_cohort(stem: Path, numbers: range) -> None:
    """A table with three images to a patient, and their vectors, which are never all in memory."""
    rng, n = np.random.default_rng(numbers.start), len(numbers)
    ids = [f"img-{number}" for number in numbers]
    table = {
        "image_id": ids,
        "patient_id": [f"pat-{number // 3}" for number in numbers],
        "diagnosis": rng.choice(CONDITIONS, n),
        "fitzpatrick": rng.integers(1, 7, n),
        "age": rng.integers(18, 90, n),
        "sex": rng.choice(["F", "M"], n),
        "camera": rng.choice(["phone", "compact", "dermatoscope"], n),
    }
    pl.DataFrame(table).write_csv(stem.with_suffix(".csv"))
    with zipfile.ZipFile(stem.with_suffix(".npz"), "w") as archive:
        with archive.open("ids.npy", "w") as file:
            np.save(file, np.array(ids))
        with archive.open("vectors.npy", "w", force_zip64=True) as file:
            np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": (n, WIDTH)})
            for start in range(0, n, 10_000):
                file.write(rng.random((min(10_000, n - start), WIDTH), np.float32) - np.float32(0.5))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--folder", type=Path, help="where to make the files")
    options = parser.parse_args()
    for name, step in run(options.rows, folder=options.folder).items():
        print(f"{name:<20}{step.seconds:8.1f} s{step.peak_bytes / 1e9:8.2f} GB")
