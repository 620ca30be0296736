"""Any sequence of ingests, corrections and removals ends as building its final state from scratch does."""

import random

import numpy as np
import polars as pl
import pytest

from dermhouse import Warehouse
from tests.making import CONDITIONS, TONES, cohort
from tests.warehouse.clinic import contents, picture, write


class Clinics:
    """Makes each change both to a warehouse and to a plain record of what it should hold."""

    def __init__(self, warehouse, photos, seed):
        self.warehouse, self.photos, self.random = warehouse, photos, random.Random(seed)
        self.rows = {"a": {}, "b": {}}
        self.unseen = {name: cohort(400, seed=seed, prefix=name).to_dicts() for name in self.rows}
        self.imported = {}

    def send(self, name, rows, **options):
        self.warehouse.ingest(pl.DataFrame(rows), cohort=name, images=self.photos / name, **options)

    def some(self, name):
        return self.random.sample(list(self.rows[name].values()), 3)

    def grow(self, name):
        n = 10 if self.rows[name] else 90
        new, self.unseen[name] = self.unseen[name][:n], self.unseen[name][n:]
        for row in new:
            self.rows[name][row["image_id"]] = row
            write(self.photos / name / f"{row['image_id']}.png", picture(row["image_id"]))
        self.send(name, self.random.sample(new, n))
        self.reimport(name, new)

    def reimport(self, name, rows=None):
        new = {row["image_id"]: [self.random.gauss() for _ in range(4)] for row in rows or self.some(name)}
        self.imported |= new
        self.warehouse.import_embeddings((list(new), list(new.values())), encoder="e", cohort=name)

    def correct(self, name):
        patients = [row["patient_id"] for row in self.some(name)]
        column, values = self.random.choice(
            [("condition", CONDITIONS), ("tone_group", TONES), ("patient_id", patients)]
        )
        for row in (rows := self.some(name)):
            row[column] = self.random.choice([*values, None] if row is not rows[0] else values)
        self.send(name, [{"image_id": row["image_id"], column: row[column]} for row in rows])

    def retake(self, name):
        """One file becomes a copy of another, perhaps of the other cohort. Its imported vector no longer holds."""
        row, model = self.some(name)[0], self.some(self.random.choice("ab"))[0]["image_id"]
        path, content = self.photos / name / f"{row['image_id']}.png", picture(model)
        if path.read_bytes() != content:
            self.imported.pop(row["image_id"], None)
        write(path, content)
        self.send(name, [row])

    def replace(self, name):
        self.forget(name, self.some(name))
        self.send(name, list(self.rows[name].values()), replace=True)

    def withdraw(self, name):
        patient = next(row["patient_id"] for row in self.some(name) if row["patient_id"])
        self.forget(name, [row for row in self.rows[name].values() if row["patient_id"] == patient])
        self.warehouse.remove(patient=patient)

    def start_again(self, name):
        self.forget(name, list(self.rows[name].values()))
        self.warehouse.remove(cohort=name)
        self.grow(name)

    def forget(self, name, rows):
        for row in rows:
            del self.rows[name][row["image_id"]]
            (self.photos / name / f"{row['image_id']}.png").unlink()

    def from_scratch(self):
        for name in reversed(self.rows):
            self.send(name, list(self.rows[name].values()))
            ids = sorted(self.imported.keys() & self.rows[name].keys())
            self.warehouse.import_embeddings((ids, np.array([self.imported[i] for i in ids])), encoder="e", cohort=name)

    def finish(self):
        self.warehouse.embed("tiny")
        self.warehouse.analyze()


@pytest.mark.parametrize("seed", range(2))
def test_history_does_not_matter(warehouse, tmp_path, seed):
    clinics = Clinics(warehouse, tmp_path / "photos", seed)
    clinics.grow("a")
    clinics.grow("b")
    steps = [clinics.grow, clinics.reimport, clinics.replace, clinics.withdraw, clinics.start_again]
    steps += 3 * [clinics.correct, clinics.retake]
    clinics.random.shuffle(steps)
    for number, step in enumerate(steps):
        if number in (3, len(steps) - 1):  # so that the last step meets results that it must retire or keep
            clinics.finish()
        step(clinics.random.choice("ab"))
    clinics.finish()

    clinics.warehouse = Warehouse(tmp_path / "from scratch", progress=False)
    clinics.from_scratch()
    clinics.finish()

    expected = contents(clinics.warehouse, without=["source_row"])
    assert expected["probe_scores"]
    assert contents(warehouse, without=["source_row"]) == expected
    assert warehouse.check().faults == []
