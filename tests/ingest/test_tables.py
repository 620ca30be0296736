import datetime
import json
import zipfile

import polars as pl
import pytest

from dermhouse.errors import DermhouseError
from dermhouse.ingest import read_cohort, tables

CLEAN = """\
Image_name,Subject ID,Diagnosis,Skin type,Note
007.jpg,0012,BCC,III,"red, raised"
008.jpg,1234567890123456789,nv,5,
"""
FIELDS = ("image_id", "patient_id", "source_label", "fitzpatrick", "extra")
EXPECTED = [("007", "0012", "BCC", 3, '{"Note":"red, raised"}'), ("008", "1234567890123456789", "nv", 5, "{}")]


def separated(mark):
    return CLEAN.replace(",", mark).replace(f'"red{mark} raised"', "red, raised")


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        (CLEAN, [2, 3]),
        ("\ufeff" + CLEAN.replace("\n", "\r\n"), [2, 3]),
        (CLEAN.replace("\n", "\r"), [2, 3]),
        (separated("\t"), [2, 3]),
        ("sep=;\n" + separated(";"), [3, 4]),
        ("Skin clinic, March\n\n" + CLEAN.replace("\n008", "\n,,,,\n\n008"), [4, 7]),
        (CLEAN.replace("\n008", "\n" + CLEAN.splitlines()[0] + "\n008"), [2, 4]),
        (CLEAN.replace("BCC,", " BCC\u00a0, ").replace("5,\n", "5"), [2, 3]),
    ],
)
def test_a_table_however_it_was_saved(write, text, numbers):
    cohort = read_cohort(write("clinic.csv", text))
    assert cohort.rows.select(FIELDS).rows() == EXPECTED
    assert cohort.rows["source_row"].to_list() == numbers
    assert (cohort.name, cohort.dataset, cohort.problems.height) == ("clinic", None, 0)
    assert cohort.mapping == {
        "path": "Image_name",
        "patient_id": "Subject ID",
        "source_label": "Diagnosis",
        "fitzpatrick": "Skin type",
    }


def workbook(path, **sheets):
    """The least that is an .xlsx file. A sheet maps row numbers to cells."""

    def cell(value):
        return f'<c t="inlineStr"><is><t>{value}</t></is></c>' if isinstance(value, str) else f"<c><v>{value}</v></c>"

    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    with zipfile.ZipFile(path, "w") as file:
        root = f'<Relationship Id="book" Type="{kind}/officeDocument" Target="xl/workbook.xml"/>'
        file.writestr("_rels/.rels", f"<Relationships>{root}</Relationships>")
        names = "".join(f'<sheet name="{name}" r:id="{name}"/>' for name in sheets)
        file.writestr("xl/workbook.xml", f'<workbook xmlns:r="{kind}"><sheets>{names}</sheets></workbook>')
        links = "".join(
            f'<Relationship Id="{name}" Type="{kind}/worksheet" Target="worksheets/{name}.xml"/>' for name in sheets
        )
        file.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        for name, rows in sheets.items():
            data = "".join(f'<row r="{number}">{"".join(map(cell, row))}</row>' for number, row in rows.items())
            file.writestr(f"xl/worksheets/{name}.xml", f"<worksheet><sheetData>{data}</sheetData></worksheet>")
    return path


def test_a_workbook(tmp_path):
    data = {2: ["March"], 4: ["File", "Patient", "Skin type"], 5: ["a.jpg", "007", 3], 7: ["b.jpg", 123456789012, "V"]}
    cohort = read_cohort(workbook(tmp_path / "clinic.xlsx", About={1: ["Read me"]}, Data=data))
    assert cohort.rows.select("source_row", "patient_id", "fitzpatrick").rows() == [
        (5, "007", 3),
        (7, "123456789012", 5),
    ]
    assert cohort.notes[0] == "Only the sheet 'Data' of clinic.xlsx was read, not 'About'."


def test_typed_columns_become_text(tmp_path):
    columns = {"image_id": [2**62 + 1, 2], "patient_id": [12.0, float("nan")], "malignant": [True, None]}
    others = {
        "seen": [datetime.date(2026, 3, 1), None],
        "tags": [["a"], None],
        "vector": [[0.5], [1.0]],
        "^.*$": ['say "hi"\\', None],
        "*": [None, 1],
    }
    pl.DataFrame(columns | others).write_parquet(path := tmp_path / "clinic [1].parquet")
    rows = read_cohort(path).rows
    assert rows.select("image_id", "patient_id", "given_malignant").rows() == [
        (str(2**62 + 1), "12", True),
        ("2", None, None),
    ]
    assert [*map(json.loads, rows["extra"])] == [
        {"seen": "2026-03-01", "tags": '["a"]', "^.*$": 'say "hi"\\'},
        {"*": "1"},
    ]


def test_json_and_uuids_as_duckdb_writes_them_to_parquet():
    rows = read_cohort(pl.DataFrame({"image_id": [b"\xff\x01"], "extra": [b'{"k":"v"}']}), name="clinic").rows
    assert rows.select("image_id", "extra").rows() == [("ff01", '{"k":"v"}')]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", CLEAN.encode("utf-16"), "not UTF-8.*CSV UTF-8"),
        ("a.csv", CLEAN.replace("BCC", "nævus").encode("cp1252"), "not UTF-8"),
        ("a.csv", CLEAN.replace('"', ""), "row 2: 6 cells under 5"),
        ("a.csv", CLEAN.replace('raised"', "raised"), "row 2: .*quotation mark"),
        ("a.csv", "", "is empty"),
        ("a.csv", "file,dx\n", "no rows"),
        ("a.csv", "file,dx\n,nv", "no row that can be used"),
        ("a.csv", "thing,dx\n1,nv", "--map image_id=COLUMN"),
        ("a.xlsx", CLEAN, "as a workbook"),
        ("a.parquet", CLEAN, "Cannot read"),
    ],
)
def test_what_cannot_be_read_says_why(write, name, content, message):
    with pytest.raises(DermhouseError, match=message):
        read_cohort(write(name, content))


def test_a_wrong_path(tmp_path):
    with pytest.raises(DermhouseError, match="No such file"):
        read_cohort(tmp_path / "clinic")
    with pytest.raises(DermhouseError, match="holds no table"):
        read_cohort(tmp_path)


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_COLUMNS", "MAX_TEXT_BYTES"])
def test_limits(write, monkeypatch, limit):
    monkeypatch.setattr(tables, limit, 1)
    with pytest.raises(DermhouseError, match=r"more than 1 .*limit"):
        read_cohort(write("a.csv", CLEAN))
