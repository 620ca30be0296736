"""Small cohorts with known structure, and the command line as a user runs it."""

import subprocess
import sys

import numpy as np
import polars as pl

RESNET18 = "timm:resnet18.a1_in1k"
TONES = ["I-II", "III-IV", "V-VI"]
CONDITIONS = ["melanoma", "nevus", "eczema", "tinea"]


def dermhouse(folder, *arguments, check=True, **options):
    command = [sys.executable, "-m", "dermhouse", "-w", str(folder), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert not check or done.returncode == 0, done.stderr
    return done


def cohort(patients=150, *, seed=0, prefix="c", conditions=CONDITIONS):
    """Patients with one to three images each, all of one condition and tone."""
    rng = np.random.default_rng(seed)
    patient = np.repeat(np.arange(patients), rng.integers(1, 4, patients))
    return pl.DataFrame(
        {
            "image_id": [f"{prefix}-img-{i:05d}" for i in range(len(patient))],
            "patient_id": [f"{prefix}-pat-{p:05d}" for p in patient],
            "condition": np.take(conditions, rng.permutation(patients) % len(conditions))[patient],
            "tone_group": np.take(TONES, rng.permutation(patients) % 3)[patient],
            "sex": rng.choice(["female", "male"], patients)[patient],
        }
    )


def vectors_for(rows, *, signal=1.0, of_patient=0.7, width=16, seed=0):
    """Ids and tone-blind vectors. A condition has the same centre in every cohort."""
    rng = np.random.default_rng(seed)
    patient = rows["patient_id"].rank("dense").to_numpy() - 1
    centres = {
        name: np.random.default_rng(list(name.encode())).normal(size=width) for name in rows["condition"].unique()
    }
    x = rng.normal(size=(rows.height, width)) + of_patient * rng.normal(size=(patient.max() + 1, width))[patient]
    x += signal * 2 / width**0.5 * np.array([centres[name] for name in rows["condition"]])
    return rows["image_id"].to_list(), x.astype(np.float32)


def add(warehouse, name, rows, encoder="e", **options):
    warehouse.ingest(rows, cohort=name)
    warehouse.import_embeddings(vectors_for(rows, **options), encoder=encoder, cohort=name)
