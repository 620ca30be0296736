import json
from collections import Counter
from functools import cache

import polars as pl
import pytest

from dermhouse.errors import DermhouseError
from dermhouse.ingest import read_cohort, resolve_labels

real = cache(read_cohort)


def counts(values):
    return Counter(values.to_list())


def identical(rows):
    copies = rows.drop_nulls("sha256").group_by("sha256").agg(pl.col("image_id").sort())["image_id"]
    return sorted(ids for ids in copies.to_list() if len(ids) > 1)


def test_ham10000(shared):
    cohort = real(shared / "ham10000")
    rows = cohort.rows
    assert (cohort.name, cohort.role, cohort.synthetic, cohort.problems.height) == ("ham10000", "source", False, 0)
    assert (rows["path"].count(), rows["lesion_id"].n_unique()) == (10_015, 7_470)
    assert counts(rows["source_label"]) == {
        "nv": 6705,
        "mel": 1113,
        "bkl": 1099,
        "bcc": 514,
        "akiec": 327,
        "vasc": 142,
        "df": 115,
    }
    assert set(rows["paper_label"]) == {"NV", "MEL", "BKL", "BCC", "AK", "VASC", "DF"}
    assert not {"patient_id", "fitzpatrick", "tone_group"} & set(rows.columns)
    assert identical(rows) == [["ISIC_0024366", "ISIC_0029861"], ["ISIC_0024777", "ISIC_0029938"]]
    assert rows.select("source_row", "site", "age", "body_site").row(0) == (2, "vidir_modern", 80, "scalp")


def test_isic2019_contains_ham10000(shared):
    cohort = real(shared / "isic2019")
    rows = cohort.rows
    assert (cohort.name, cohort.role, cohort.problems.height, rows.height) == ("isic2019", "source", 0, 25_331)
    assert rows["image_id"].str.ends_with("_downsampled").sum() == 2_074
    assert "No images were found" in cohort.notes[-1]
    both = rows.join(real(shared / "ham10000").rows, on="image_id", suffix="_ham")
    assert both.height == 10_015
    assert counts(both.filter(source_label_ham="akiec")["source_label"]) == {"AK": 130, "SCC": 197}


def test_scin(shared):
    cohort = real(shared / "scin")
    rows = cohort.rows
    assert (cohort.name, cohort.role, cohort.problems.height) == ("scin", "shift", 0)
    assert (rows["patient_id"].n_unique(), rows.height, rows["file_name"].n_unique()) == (5_033, 10_407, 10_380)
    assert rows["source_row"].is_sorted()
    assert rows.select("image_id", "source_label").row(0) == ("-1000600354148496558_1", "Inflicted skin lesions")
    labelled = rows.drop_nulls("source_label")
    cases = labelled.unique("patient_id")
    assert (cases.height, labelled.height) == (3_061, 6_518)
    assert (rows["paper_label"].count(), labelled["paper_label"].drop_nulls().n_unique()) == (6_517, 211)
    assert counts(cases["fitzpatrick_origin"])["dermatologist"] == 2_939
    extras = [json.loads(extra) for extra in cases["extra"]]
    assert sum(extra.get("fitzpatrick_skin_type", "").startswith("FST") for extra in extras) == 1_464
    sizes = rows.drop_nulls("paper_label").group_by("paper_label").len()["len"]
    assert [(sizes.filter(sizes >= least).sum(), (sizes >= least).sum()) for least in (10, 20)] == [
        (6033, 70),
        (5713, 47),
    ]


def test_scin_is_grouped_as_in_the_paper(shared):
    found = real(shared / "scin").rows.drop_nulls("paper_category").group_by("paper_label", "paper_category").len()
    assert sorted(found.rows()) == sorted(pl.read_csv(shared / "scin" / "paper_categories.csv").rows())


def test_pad_ufes_20(shared):
    cohort = real(shared / "pad_ufes_20")
    rows = cohort.rows
    assert (cohort.name, cohort.role, rows.height, rows["patient_id"].n_unique()) == ("pad_ufes_20", None, 2_298, 1_373)
    assert (rows["lesion_id"].n_unique(), rows.n_unique(["patient_id", "lesion_id"])) == (1_641, 1_891)
    assert rows["fitzpatrick"].null_count() == 804
    assert not resolve_labels(rows.filter(pl.col("fitzpatrick").is_null())["source_label"])["malignant"].any()
    assert (rows["path"].count(), cohort.problems.height) == (686, 2_298 - 686)
    assert identical(rows) == [["PAT_701_1321_156", "PAT_701_4056_457"]]


def test_fitzpatrick17k(shared):
    cohort = real(shared / "fitzpatrick17k" / "fitzpatrick17k.csv")
    rows = cohort.rows
    assert (cohort.name, cohort.problems.height, rows.height) == ("fitzpatrick17k", 0, 16_577)
    assert (rows["source_label"].n_unique(), rows["fitzpatrick"].null_count()) == (114, 565)
    assert counts(rows["given_malignant"]) == {True: 2_263, False: 14_314}


def test_isic_archive(shared):
    cohort = real(shared / "isic_archive")
    rows = cohort.rows
    assert (cohort.dataset, cohort.problems.height) == ("isic_archive", 0)
    assert (rows.height, rows["patient_id"].n_unique(), rows["source_label"].null_count()) == (1_635, 628, 0)
    assert counts(rows["fitzpatrick"]) == {1: 117, 2: 1_100, 3: 275, 4: 25, None: 118}
    assert counts(rows["modality"]) == {"dermoscopic": 1_280, "clinical": 355}
    assert counts(rows["given_malignant"]) == {True: 764, False: 808, None: 63}


def test_the_vocabulary_knows_every_real_label(shared):
    labels = (shared / "ddi" / "diseases.txt").read_text().split()
    for name in ("ham10000", "isic2019", "scin", "pad_ufes_20", "isic_archive", "fitzpatrick17k/fitzpatrick17k.csv"):
        labels += real(shared / name).rows["source_label"].drop_nulls().unique().to_list()
    resolved = resolve_labels(labels)
    assert resolved.filter(pl.col("category").is_null())["label"].to_list() == ["Remove from labeling tool"]


def test_the_vocabulary_and_fitzpatrick17k_disagree_only_on_actinic_keratosis(shared):
    rows = real(shared / "fitzpatrick17k" / "fitzpatrick17k.csv").rows
    both = rows.join(resolve_labels(rows["source_label"]), left_on="source_label", right_on="label")
    assert set(both.filter(pl.col("malignant") != pl.col("given_malignant"))["condition"]) == {"actinic keratosis"}


@pytest.mark.parametrize(
    ("flag", "yes", "no", "folder"), [("malignant", "True", "False", ""), ("malignancy(malig=1)", "1", "0", "images/")]
)
def test_ddi(write, flag, yes, no, folder):
    tones = [12] * 208 + [34] * 241 + [56] * 207
    lines = [f"{n},{n + 1},{n + 1:06}.png,{tone},{yes if n < 171 else no},wart" for n, tone in enumerate(tones)]
    metadata = write("ddi_metadata.csv", "\n".join([f",DDI_ID,DDI_file,skin_tone,{flag},disease", *lines]))
    image = write(f"{folder}000001.png")
    cohort = read_cohort(metadata.parent)
    rows = cohort.rows
    assert (cohort.name, cohort.role, rows["given_malignant"].sum()) == ("ddi", "tone", 171)
    assert counts(rows["tone_group"]) == {"I-II": 208, "III-IV": 241, "V-VI": 207}
    assert rows.select("image_id", "path", "fitzpatrick").row(0) == ("000001", str(image), None)


def test_isic2020_prefers_the_version_with_lesion_ids(write, tmp_path):
    header = "image_name,patient_id,sex,age_approx,anatom_site_general_challenge,diagnosis,benign_malignant,target"
    row = "ISIC_2637011,IP_7279968,male,45.0,head/neck,unknown,benign,0"
    write("ISIC_2020_Training_GroundTruth.csv", f"{header}\n{row}")
    write("ISIC_2020_Training_GroundTruth_v2.csv", f"{header},lesion_id\n{row},IL_1")
    cohort = read_cohort(tmp_path)
    found = cohort.rows.select("patient_id", "lesion_id", "source_label", "given_malignant", "age").row(0)
    assert (cohort.name, *found) == ("isic2020", "IP_7279968", "IL_1", "unknown", False, 45)


def test_kaggles_ham10000(write, tmp_path):
    table = "lesion_id,image_id,dx,dx_type,age,sex,localization\nHAM_1,ISIC_1,akiec,histo,80.0,unknown,unknown"
    write("HAM10000_metadata.csv", table)
    write("ISIC2018_Task3_Test_GroundTruth.csv", table.replace("ISIC_1", "ISIC_2"))
    write("HAM10000_images_part_1/ISIC_1.jpg", "same")
    write("ham10000_images_part_1/ISIC_1.jpg", "same")
    cohort = read_cohort(tmp_path)
    assert cohort.rows.select("image_id", "paper_label", "sex", "body_site").rows() == [("ISIC_1", "AK", None, None)]
    assert (cohort.rows["path"].count(), cohort.problems.height, "site" in cohort.rows) == (1, 0, False)


def scin_files(write, weights="{'Acne': 0.2, 'Tinea': 0.4, 'Eczema': 0.4}"):
    ratings = ",".join(f"dermatologist_fitzpatrick_skin_type_label_{n}" for n in (1, 2, 3))
    write(
        "scin_cases.csv",
        "case_id,fitzpatrick_skin_type,image_1_path,image_2_path\n"
        "1,FST6,dataset/images/-7.png,dataset/images/8.png\n2,FST5,dataset/images/-7.png,\n"
        "3,NONE_IDENTIFIED,dataset/images/9.png,",
    )
    labels = f'case_id,weighted_skin_condition_label,{ratings}\n3,{{}},,,\n1,"{weights}",FST2,,FST3\n2,{{}},,,'
    return write("scin_labels.csv", labels)


def test_scin_ratings_ties_and_shared_files(write):
    image = write("images/-7.png")
    rows = read_cohort(scin_files(write)).rows
    assert rows.select(
        "image_id", "source_row", "source_label", "fitzpatrick", "fitzpatrick_origin", "path"
    ).rows() == [
        ("1_1", 2, "Tinea", 3, "dermatologist", str(image)),
        ("1_2", 2, "Tinea", 3, "dermatologist", None),
        ("2_1", 3, None, 5, "self-reported", str(image)),
        ("3_1", 4, None, None, None, None),
    ]


def test_a_field_can_be_taken_from_another_column(write):
    rows = read_cohort(scin_files(write), mapping={"fitzpatrick": "fitzpatrick_skin_type"}).rows
    assert rows["fitzpatrick"].to_list() == [6, 6, 5, None]
    assert "dermatologist" not in rows["fitzpatrick_origin"]


def test_scin_labels_are_never_run(write):
    with pytest.raises(DermhouseError, match=r"scin_labels.csv, row 3"):
        read_cohort(scin_files(write, weights="dict(Acne=1)"))


def test_half_a_dataset_names_the_other_half(write, tmp_path):
    scin_files(write).unlink()
    with pytest.raises(DermhouseError, match="also needs scin_labels"):
        read_cohort(tmp_path)


def test_a_folder_of_datasets_is_a_question(shared):
    with pytest.raises(DermhouseError, match="several datasets"):
        read_cohort(shared)
