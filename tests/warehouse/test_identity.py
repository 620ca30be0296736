"""Who and what a row is, from one sheet to the next."""

import polars as pl
import pytest

from dermhouse import DermhouseError
from tests.making import add, cohort


def sheet(*rows):
    return pl.DataFrame(rows, schema=["file", "patient", "diagnosis"], orient="row")


def stored(warehouse):
    return warehouse.sql("SELECT image_id, patient_id, source_label FROM images ORDER BY patient_id").rows()


def test_a_file_keeps_its_id_when_namesakes_come_and_go(warehouse):
    warehouse.ingest(sheet(("p1/IMG_1.jpg", "1", "melanoma")), cohort="c")
    warehouse.ingest(sheet(("p1/IMG_1.jpg", "1", "nevus"), ("p2/IMG_1.jpg", "2", "acne")), cohort="c")
    assert stored(warehouse) == [("IMG_1", "1", "nevus"), ("p2/IMG_1", "2", "acne")]
    warehouse.ingest(sheet(("p2/IMG_1.jpg", "2", "tinea")), cohort="c")
    assert stored(warehouse) == [("IMG_1", "1", "nevus"), ("p2/IMG_1", "2", "tinea")]


def test_another_patients_row_cannot_take_a_file_name_even_without_its_photograph(warehouse):
    warehouse.ingest(sheet(("IMG_7.jpg", "1", "eczema")), cohort="c")
    with pytest.raises(DermhouseError, match="another patient"):
        warehouse.ingest(sheet(("IMG_7.jpg", "9", "psoriasis")), cohort="c")
    warehouse.ingest(sheet(("IMG_7.jpg", "11", "eczema")), cohort="c")  # a corrected patient id
    assert stored(warehouse) == [("IMG_7", "11", "eczema")]


def test_spacing_and_case_do_not_split_a_patient(warehouse):
    warehouse.ingest(sheet(("a.jpg", "P 001", "acne"), ("b.jpg", "P002", "acne")), cohort="c")
    warehouse.ingest(sheet(("c.jpg", "p001", "acne")), cohort="c")
    assert warehouse.sql("SELECT count(DISTINCT group_id) FROM images").item() == 2
    assert warehouse.remove(patient="P001").n_images == 2


def test_removal_spares_a_namesake_in_an_analysts_table_that_names_no_cohort(warehouse):
    for name in "ab":
        warehouse.ingest(sheet(("x.jpg", "7", "acne")), cohort=name)
    warehouse.sql("CREATE TABLE followup AS SELECT patient_id, image_id FROM images WHERE cohort = 'b'")
    assert any("followup still holds" in note for note in warehouse.remove(patient="7", cohort="a").notes)
    assert warehouse.sql("FROM followup").height == 1


def test_answers_are_spelled_as_categories_are_and_skipped_images_are_counted(warehouse):
    rows = cohort(60).with_columns(
        category=pl.col("sex").replace({"male": "Neoplastic", "female": "Vascular/Purpuric"})
    )
    add(warehouse, "c", rows)
    answers = rows[10:].select("image_id", predicted="category")
    notes = warehouse.import_predictions(answers, model="m", cohort="c", target="category").notes
    assert warehouse.sql("SELECT balanced_accuracy FROM probe_scores").item() == 1
    [caution] = warehouse.finding().cautions
    assert caution.startswith(f"The scores leave out 10 of the {rows.height} labelled images of c,")
    assert caution in notes
