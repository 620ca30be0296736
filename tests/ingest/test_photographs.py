import hashlib
import os
from pathlib import Path

import polars as pl
import pytest

from dermhouse.errors import DermhouseError
from dermhouse.ingest import match_ids, read_cohort, refresh_files


def photographs(cohort):
    """What each image's file holds, which is the name that it was written under."""
    return {image: path and Path(path).read_text() for image, path in cohort.rows.select("image_id", "path").rows()}


@pytest.mark.parametrize(
    ("names", "files", "expected"),
    [
        (["a", "b.png", "c.JPG"], ["x/a.HEIC", "b.jpg", "C.jpg.jpg"], {"a": 0, "b": 1, "c": 2}),
        (["2026.03.1", "2026.03.2"], ["2026.03.1.jpg", "2026.03.2.jpg"], {"2026.03.1": 0, "2026.03.2": 1}),
        (["José 1.jpg"], ["Jose\u0301 1.jpg"], {"José 1": 0}),
        (["p1\\IMG.jpg", "./p2/IMG.jpg"], ["x/p1/IMG.jpg", "x/p2/IMG.jpg"], {"p1/IMG": 0, "p2/IMG": 1}),
        (["p1/IMG.jpg", "p2/IMG.jpg"], ["p2/IMG.jpg"], {"p1/IMG": None, "p2/IMG": 0}),
        (["p1/IMG.jpg", "p3/b.jpg"], ["p2/IMG.jpg", "p3/b.jpg"], {"IMG": None, "b": 1}),
        (["p1/IMG.jpg", "p2/IMG.jpg", "p2/b.jpg"], ["IMG.jpg", "b.jpg"], {"p1/IMG": None, "p2/IMG": None, "b": 1}),
        (
            ["C:\\old\\p1\\a.jpg", "C:\\old\\p2\\b.jpg"],
            ["new/p1/a.jpg", "new/p2/b.jpg", "new/p3/a.jpg"],
            {"a": 0, "b": 1},
        ),
        (["p5/IMG_1.jpg"], ["p1/IMG_1.jpg"], {"IMG_1": None}),
        (["p1/a.jpg"], ["p1/a.jpg", "backup/p1/a.jpg"], {"a": 0}),
        (["a.jpg", "a.png"], ["a.jpg", "a.png"], {"a.jpg": 0, "a.png": 1}),
        (["a.jpg", "a.png"], ["a.jpg"], {"a.jpg": 0, "a.png": None}),
        (["a"], ["a.jpg", "._a.jpg", "__MACOSX/a.jpg", "store/a.png", "store/warehouse.duckdb"], {"a": 0}),
    ],
)
def test_each_row_gets_its_own_file(write, names, files, expected):
    for file in files:
        write(file)
    cohort = read_cohort(write("sheet.csv", "\n".join(["file", *names])))
    assert photographs(cohort) == {image: None if at is None else files[at] for image, at in expected.items()}


def test_files_that_are_left_out(write, tmp_path):
    for file in ("x/twice.jpg", "y/twice.jpg", "stray.jpg", "good.jpg"):
        write(file)
    (tmp_path / "broken.jpg").symlink_to(tmp_path / "nowhere")
    (tmp_path / "loop").symlink_to(tmp_path)
    write("sheet.csv", "file,patient\ntwice,1\nlost,2\nbroken,3\ngood,4")
    cohort = read_cohort(tmp_path)
    assert photographs(cohort) == {"twice": None, "lost": None, "broken": None, "good": "good.jpg"}
    expected = [
        ("lost", "2", "no image file"),
        ("broken", "3", "cannot be read"),
        *[("twice", "1", "different files")] * 2,
        ("stray", None, "matches no row"),
    ]
    for (image, patient, reason), (*ids, words) in zip(cohort.problems.drop("field").rows(), expected, strict=True):
        assert [image, patient] == ids and words in reason


def test_unrelated_images_do_not_make_every_row_a_problem(write):
    write("holiday.jpg")
    cohort = read_cohort(write("sheet.csv", "image_id\na\nb"))
    assert cohort.problems.is_empty()
    assert "None of the 1 image files" in cohort.notes[-1]


def test_images_in_another_folder(write, tmp_path):
    write("old/a.jpg"), write("new/a.jpg")
    sheet = write("sheets/sheet.csv", "file\n../old/a.jpg")
    assert photographs(read_cohort(sheet)) == {"a": "old/a.jpg"}
    assert photographs(read_cohort(sheet, images=tmp_path / "new")) == {"a": "new/a.jpg"}
    with pytest.raises(DermhouseError, match="not a folder"):
        read_cohort(sheet, images=tmp_path / "typo")


@pytest.mark.parametrize("around", ["", "train/", "unpacked/"])
def test_a_folder_for_each_condition(write, tmp_path, around):
    for file in ("Eczema/1.jpg", "Eczema/2.jpg", "Tinea/1.jpg", "Tinea/visit/3.jpg"):
        write(f"clinic/{around}{file}")
    cohort = read_cohort(tmp_path / "clinic")
    assert (cohort.name, cohort.rows["sha256"].n_unique(), cohort.problems.height) == ("clinic", 4, 0)
    assert dict(cohort.rows.select("image_id", "source_label").rows()) == {
        f"{around}Eczema/1": "Eczema",
        "2": "Eczema",
        f"{around}Tinea/1": "Tinea",
        "3": "Tinea",
    }


def test_two_tables_are_a_question(write, tmp_path):
    write("march.csv"), write("april.csv"), write("~$april.xlsx")
    with pytest.raises(DermhouseError, match=r"'april.csv', 'march.csv'\. Which"):
        read_cohort(tmp_path)


def test_only_changed_files_are_hashed_again(write, tmp_path):
    _, edited, gone = write("a.jpg"), write("b.jpg"), write("c.jpg")
    known = read_cohort(tmp_path).rows.with_columns(sha256=pl.lit("remembered"))
    edited.write_text("12345")
    os.utime(edited, ns=(0, 0))
    gone.unlink()
    expected, calls = ["remembered", hashlib.sha256(b"12345").hexdigest()], []
    assert (
        read_cohort(tmp_path, known_files=known, progress=lambda *call: calls.append(call)).rows["sha256"].to_list()
        == expected
    )
    assert calls == [(1, 1)]
    assert refresh_files(known).sort("path")["sha256"].to_list() == expected
    assert refresh_files(known.clear()).is_empty()


ROWS = pl.DataFrame(
    {
        "image_id": ["1_1", "2_1", "p1/IMG", "p2/IMG", "v1.2", "x", "y"],
        "file_name": ["images/-7", "images/-7", "p1/IMG", "p2/IMG", None, "y", "z"],
    }
)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["nobody", "2_1"], [(1, "2_1")]),
        (["-7.png"], [(0, "1_1"), (0, "2_1")]),
        (["/scratch/-7.png", "/scratch/v1.2.jpg"], [(0, "1_1"), (0, "2_1"), (1, "v1.2")]),
        (["D:\\x\\p2\\IMG.JPG", "D:\\x\\p3\\IMG.JPG"], [(0, "p2/IMG")]),
        (["y"], [(0, "y")]),
        ([], []),
    ],
)
def test_imports_name_images_by_id_or_file(names, expected):
    assert match_ids(names, ROWS).rows() == expected


@pytest.mark.parametrize(
    ("names", "message"),
    [(["IMG.jpg"], "different images: 'p1/IMG', 'p2/IMG'"), (["1_1", "-7"], "'1_1', '-7' all mean")],
)
def test_names_that_are_not_one_to_one(names, message):
    with pytest.raises(DermhouseError, match=message):
        match_ids(names, ROWS)
