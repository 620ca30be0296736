import io
import shutil

import numpy as np
import polars as pl
import pytest
import torch
from PIL import Image

from dermhouse import DermhouseError, Warehouse
from dermhouse.commands import model_file
from tests.adapting.conftest import TINTS
from tests.embed import models
from tests.embed.conftest import draw
from tests.making import RESNET18, dermhouse


def test_new_photographs_with_no_warehouse(clinic, encoder, tmp_path):
    clinic.adapt(tmp_path / "model", cohort="clinic", encoder=encoder)
    shutil.rmtree(clinic.path)
    (tmp_path / "=new").mkdir()
    for seed, (condition, tint) in enumerate(TINTS.items()):
        draw(1000 + seed, (48, 48), tint).save(tmp_path / "=new" / f"{condition}.png")
    (tmp_path / "=new" / "broken.jpg").write_bytes(b"no picture")
    Image.new("RGB", (48, 48), "cyan").save(tmp_path / "strange.png")

    done = dermhouse("nowhere", "predict", "model", "=new", "strange.png", "gone.png", "--format", "csv", cwd=tmp_path)
    rows = pl.read_csv(io.StringIO(done.stdout))
    assert rows.columns == ["image", "rank", "predicted", "probability", "unfamiliar"]
    first = rows.filter(rank=1)
    assert first["image"].to_list() == [*(f"'=new/{name}.png" for name in sorted(TINTS)), "strange.png"]
    assert first["predicted"].to_list()[:3] == sorted(TINTS)
    assert first["unfamiliar"].to_list() == [False, False, False, True]
    probabilities = rows["probability"].to_numpy().reshape(4, 3)
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert (np.diff(probabilities) <= 0).all()
    assert "broken.jpg" in done.stderr
    assert "gone.png: the file is gone" in done.stderr
    assert done.stderr.count("no medical device") == 1
    assert not (tmp_path / "nowhere").exists()


def test_moved_weights_are_taken_and_other_weights_refused(warehouse, photos, backbone, tmp_path):
    folder, model, photo = tmp_path / "weights", tmp_path / "model", photos[0] / "photo-000.png"
    shutil.copytree(backbone, folder)
    warehouse.ingest(photos[1], cohort="clinic", images=photos[0])
    warehouse.embed(f"timm:{folder}", precision="fp32")
    warehouse.adapt(model, cohort="clinic", encoder=f"timm:{folder}")
    torch.manual_seed(1)
    models.write_timm(folder)
    with pytest.raises(DermhouseError, match="are not those that"):
        warehouse.predict(model, photo)
    shutil.rmtree(folder)
    with pytest.raises(DermhouseError, match="--weights DIR"):
        warehouse.predict(model, photo)

    saved, stored = model_file.load(model), warehouse.vectors(f"timm:{folder}")[0][:1]
    [probability] = warehouse.predict(model, photo, weights=backbone, top=1).rows["probability"]
    assert probability == pytest.approx(saved.calibrator(saved.head.probabilities(stored)).max(), abs=1e-4)


def test_lora_is_scored_beside_the_probe_predicts_and_goes_stale(clinic, encoder, photos, tmp_path):
    adapted = clinic.adapt(tmp_path / "lora", cohort="clinic", encoder=encoder, method="lora", epochs=1)
    full, lora, gain = adapted.scores
    scores = (
        "SELECT method, balanced_accuracy, ci_low, ci_high FROM adaptation WHERE target = 'condition' AND shots IS NULL"
    )
    assert clinic.sql(scores).rows() == [full, lora]
    assert gain.estimate == pytest.approx(lora.estimate - full.estimate)
    assert lora.estimate > 0.7
    clinic.analyze()
    assert clinic.sql(scores).rows() == [full, lora]
    assert clinic.check().faults == []

    saved = model_file.load(tmp_path / "lora")
    assert all(values.any() for name, values in saved.adapters.items() if "lora_A" in name)
    assert any(values.any() for name, values in saved.adapters.items() if "lora_B" in name)
    predicted = clinic.predict(tmp_path / "lora", photos[0], top=1).rows
    assert (predicted["predicted"] == photos[1]["condition"]).mean() > 0.8

    clinic.remove(patient="person-00")
    assert clinic.sql(scores).is_empty()
    clinic.analyze()
    assert clinic.sql(scores)["method"].to_list() == ["full"]


def test_lora_is_never_trained_on_the_groups_that_score_it(clinic, encoder, photos, tmp_path, monkeypatch):
    from dermhouse.embed import lora

    patients = {str(photos[0] / f"{name}.png"): patient for name, patient, *_ in photos[1].iter_rows()}
    tested = []

    def probabilities(spec, adapted, paths, device):
        assert not {patients[path] for path in paths} & {patients[path] for path in trained[-1]}
        tested.append(sorted(paths))
        return np.full((len(paths), 3), 1 / 3)

    trained = []
    monkeypatch.setattr(lora, "train", lambda _, paths, *a, head, **k: trained.append(paths) or lora.Adapted({}, head))
    monkeypatch.setattr(lora, "probabilities", probabilities)
    _, scored, _ = clinic.adapt(tmp_path / "lora", cohort="clinic", encoder=encoder, method="lora").scores
    assert scored.estimate == pytest.approx(1 / 3)
    assert (
        tested
        == clinic.sql("SELECT list(path ORDER BY path) FROM scored_images GROUP BY fold ORDER BY fold")
        .to_series()
        .to_list()
    )
    assert len(trained[-1]) == len(patients)


def test_real_photographs_of_skin_are_familiar_and_others_are_not(shared, tmp_path):
    from sklearn.datasets import load_sample_images

    files = sorted((shared / "pad_ufes_20").rglob("PAT_*"))
    rows = pl.read_csv(next((shared / "pad_ufes_20").glob("*.csv")), infer_schema=False)
    rows = rows.filter(pl.col("img_id").str.strip_suffix(".png").is_in([file.stem for file in files]))
    fitted = rows.filter(pl.col("patient_id").rank("dense") % 2 == 0)
    warehouse = Warehouse(tmp_path / "warehouse", progress=False)
    warehouse.ingest(
        fitted.select("patient_id", path="img_id", condition="diagnostic"), cohort="c", images=shared / "pad_ufes_20"
    )
    warehouse.embed(RESNET18)
    warehouse.adapt(tmp_path / "model", cohort="c", encoder=RESNET18)

    others = [file for file in files if f"{file.stem}.png" not in fitted["img_id"]][::3]
    flags = warehouse.predict(tmp_path / "model", [*load_sample_images().filenames, *others], top=1).rows["unfamiliar"]
    assert flags[:2].all()
    assert flags[2:].mean() < 0.05
