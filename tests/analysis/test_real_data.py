import numpy as np
import pytest

from tests.making import dermhouse


def with_any_vectors(warehouse, folder):
    name = warehouse.ingest(folder).cohort
    ids = warehouse.sql("SELECT image_id FROM images WHERE cohort = ?", [name])["image_id"].to_list()
    warehouse.import_embeddings((ids, np.random.default_rng(0).normal(size=(len(ids), 4))), encoder="e", cohort=name)


def test_ham10000_inside_isic2019_counts_once(shared, warehouse):
    for name in ("ham10000", "isic2019"):
        with_any_vectors(warehouse, shared / name)
    warehouse.analyze()
    assert warehouse.sql("FROM leakage").rows() == [("ham10000", "isic2019", 10_015)]
    sizes = "SELECT count(*), count(DISTINCT image_id) FROM predictions WHERE target = 'condition'"
    assert warehouse.sql(sizes).rows() == [(25_331 - 2,) * 2]
    folds = """
        SELECT count(DISTINCT fold) AS n FROM predictions JOIN images USING (image_id)
        GROUP BY target, images.cohort, coalesce(lesion_id, image_id)
    """
    assert warehouse.sql(folds)["n"].max() == 1
    # ISIC 2019 tells HAM10000's akiec apart into keratoses and carcinomas, and its finer label counts.
    assert warehouse.sql("SELECT cohort, count(*) FROM problems WHERE stage = 'analyze' GROUP BY ALL").rows() == [
        ("ham10000", 197)
    ]
    assert warehouse.sql("SELECT count(*) FROM predictions WHERE truth = 'squamous cell carcinoma'").item() == 628


def test_pad_ufes_20_keeps_its_patients_apart_and_admits_its_few_dark_ones(shared, warehouse):
    with_any_vectors(warehouse, shared / "pad_ufes_20")
    notes = dermhouse(warehouse.path, "analyze").stderr
    groups = warehouse.sql("SELECT count(DISTINCT group_id), count(DISTINCT (group_id, patient_id)) FROM images")
    assert groups.rows() == [(1_373, 1_373)]
    assert "V-VI has too few groups to assess" in notes
    assert warehouse.sql("SELECT DISTINCT dark, light FROM tone_gap").rows() == [("III-IV", "I-II")]
    assert warehouse.finding().tone[0].startswith("On pad_ufes_20, tone V-VI has too few groups")


def test_scin_cases_that_share_a_file_are_one_group(shared, warehouse):
    warehouse.ingest(shared / "scin")
    assert warehouse.sql("SELECT n_images FROM populations").item() == 10_380
    assert warehouse.sql("SELECT n_groups FROM populations").item() == pytest.approx(5_033 - 14, abs=13)
