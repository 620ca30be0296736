"""The command line's own work: the demo, SQL in and out, and what is imported to do it."""

import json
import os
import pty
import re
import subprocess
import sys

import polars as pl
import pytest

from dermhouse import Warehouse
from tests.making import RESNET18, add, cohort, dermhouse


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    warehouse = Warehouse(tmp_path_factory.mktemp("small") / "warehouse", progress=False)
    add(warehouse, "clinic", cohort(60), width=64)
    return warehouse


def imported_by(folder, *arguments):
    stderr = dermhouse(folder, *arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    return set(re.findall(r"(?m)^import time:.*\| +(\w+)", stderr))


def test_the_demo_finds_what_was_planted_and_says_that_it_is_synthetic(demo):
    warehouse, printed = demo
    finding = printed.partition("Finding")[2]
    assert "SYNTHETIC" in finding
    assert re.search(r"On scin, accuracy falls, and most of the loss is associated with disease", finding)
    assert f"On ddi, {RESNET18} misses more cancers on tone V-VI than on I-II" in finding
    assert dermhouse(warehouse.path, "status").stdout.count("(synthetic)") == 4
    assert re.search(rf"{RESNET18} +512 +yes", dermhouse(warehouse.path, "encoders").stdout)


def test_the_demo_keeps_out_of_a_real_warehouse(small):
    assert "real cohorts (clinic)" in dermhouse(small.path, "demo", check=False).stderr


def test_encoders_are_listed_without_a_warehouse(tmp_path):
    listed = dermhouse(tmp_path / "none", "encoders").stdout
    assert all(name in listed for name in ("dermlip", "monet", "dinov3", "cancer-baseline", "hf:facebook/dinov2-small"))
    assert not (tmp_path / "none").exists()


@pytest.mark.parametrize("arguments", [["--help"], ["status"], ["sql", "FROM probe_scores"]])
def test_quick_commands_import_nothing_heavy(small, arguments):
    modules = imported_by(small.path, *arguments)
    assert "click" in modules
    assert not modules & {"torch", "polars", "numpy", "pyarrow", "scipy", "altair", "pandas", "pydantic"}


def test_a_query_comes_from_an_argument_a_file_or_standard_input(small, tmp_path):
    query = "-- counting\nSELECT count(DISTINCT patient_id) AS n, 'é' AS text FROM images;"
    (file := tmp_path / "count.sql").write_text(query, encoding="utf-8-sig")
    for arguments, text in [([query], ""), ([file], ""), (["-f", file], ""), (["-"], query), ([], query)]:
        assert dermhouse(small.path, "sql", "--format", "csv", *arguments, input=text).stdout == "n,text\n60,é\n"


@pytest.mark.parametrize(
    ("suffix", "read"), [("csv", pl.read_csv), ("json", pl.read_json), ("parquet", pl.read_parquet)]
)
def test_rows_are_written_as_the_files_name_says(small, tmp_path, suffix, read):
    query = "SELECT image_id, malignant, source_row / 4 AS quarter FROM images ORDER BY ALL"
    dermhouse(small.path, "sql", query, "-o", out := tmp_path / f"it's.{suffix}")
    assert read(out).rows() == small.sql(query).rows()


def test_json_is_an_array_of_objects_even_when_empty_or_not_a_number(small):
    def printed(query):
        return json.loads(dermhouse(small.path, "sql", query, "--format", "json").stdout, parse_constant=pytest.fail)

    assert printed("FROM tone_gap") == []
    assert printed("SELECT 'nan'::DOUBLE AS x, MAP {'a': 0.5} AS m, [1, 2] AS l") == [
        {"x": None, "m": {"a": 0.5}, "l": [1, 2]}
    ]


def test_text_stays_text_in_a_spreadsheet_and_on_a_terminal(small):
    query = "SELECT '=1+1' AS a, '-1000600354148496558_1' AS id, -2 AS n, chr(27) || '[2J' AS e"
    assert (
        dermhouse(small.path, "sql", query, "--format", "csv")
        .stdout.splitlines()[1]
        .startswith("'=1+1,-1000600354148496558_1,-2,")
    )
    assert "\x1b" not in dermhouse(small.path, "sql", query).stdout


def test_vectors_are_shortened_on_screen_and_whole_in_a_file(small):
    query = "SELECT vector, now() AS at FROM embeddings LIMIT 1"
    assert "… 64 values]" in dermhouse(small.path, "sql", query).stdout
    assert len(json.loads(dermhouse(small.path, "sql", query, "--format", "json").stdout)[0]["vector"]) == 64


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["sql", "FROM probe_score"], "Did you mean probe_scores"),
        (["sql", "SELECT tone_grup FROM images"], "tone_group"),
        (["sql", "SELEC 1"], "syntax error"),
        (["sql", "missing.sql"], "Cannot read missing.sql"),
        (["sql", "FROM images", "-o", "out.xlsx"], ".csv, .json or .parquet"),
        (["analyze", "--shift", "clinc"], "Did you mean clinic?"),
        (["analyze", "--where", "true"], "--population NAME"),
        (["audit", "nowhere", "-e", "dermlp"], "Did you mean dermlip?"),
        (["ingest", "nowhere"], "no file or folder nowhere"),
    ],
)
def test_a_mistake_gets_its_fix(small, arguments, says):
    done = dermhouse(small.path, *arguments, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert says in done.stderr


def test_the_prompt_takes_several_lines_survives_errors_and_remembers(small):
    def converse(*lines):
        ours, theirs = pty.openpty()
        command = [sys.executable, "-m", "dermhouse", "-w", small.path, "sql"]
        with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "vt100"}):
            seen = b""
            for line in [*lines, b"quit"]:
                start = len(seen)
                while not seen[start:].endswith(b"> "):
                    seen += os.read(ours, 4096)
                os.write(ours, line + b"\n")
        os.close(ours)
        os.close(theirs)
        return seen.decode()

    seen = converse(b"FROM imags;", b"SELECT 6 *", b"7 AS answer;", b"SELECT 1000 + 234;")
    assert "Did you mean images" in seen
    assert re.search(r"answer\s+─+\s+42", seen)
    assert "1234" in converse(b"\x10")  # Ctrl-P


def test_a_users_vocabulary_overrides_ours_and_unknown_labels_have_no_category(warehouse, tmp_path):
    labels = ["BCC", "basal-cell-carcinoma", "Blue spot", "blue_spot", "eczema"]
    warehouse.ingest(pl.DataFrame({"image_id": list("abcde"), "diagnosis": labels}), cohort="c")
    meanings = "SELECT DISTINCT lower(condition)[:4], category, malignant FROM images ORDER BY ALL"
    assert warehouse.sql(meanings).rows() == [
        ("basa", "neoplastic", True),
        ("blue", None, None),
        ("ecze", "inflammatory", False),
    ]
    assert dermhouse(warehouse.path, "vocabulary", "--unknown", "--format", "csv").stdout.splitlines()[1:] == [
        "c,Blue spot,1",
        "c,blue_spot,1",
    ]

    (table := tmp_path / "ours.csv").write_text("label,condition,category\nblue spot,nevus,\neczema,,other\n")
    dermhouse(warehouse.path, "vocabulary", "--use", table)
    assert warehouse.sql("SELECT category, malignant FROM images WHERE image_id > 'c' ORDER BY image_id").rows() == [
        ("neoplastic", False),
        ("other", False),
    ]
    assert warehouse.sql("FROM unknown_labels").is_empty()
