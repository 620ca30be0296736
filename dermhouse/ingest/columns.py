"""Which column of a clinic's table holds which field."""

import re
from collections.abc import Collection, Iterable, Mapping

import polars as pl

from dermhouse.errors import DermhouseError
from dermhouse.ingest.spelling import fold, listing
from dermhouse.ingest.tables import Table

_OTHER_NAMES = {
    "image_id": "img id, isic id, photo id, picture id, image no, image number",
    "path": "file, file name, file path, image, image name, image file, image file name, image path, img, img name, "
    "img path, photo, photo file, photo name, photograph, picture",
    "patient_id": "patient, patient no, patient number, patient code, pat id, pt id, pid, subject, subject id, "
    "participant, participant id, person id, mrn",
    "lesion_id": "lesion no, lesion number",
    "source_label": "condition, diagnosis, diagnostic, dx, disease, label, class, skin condition, final diagnosis, "
    "clinical diagnosis, histology, histopathology",
    "condition": "",
    "category": "disease category",
    "paper_label": "",
    "paper_category": "",
    "malignant": "malignancy, is malignant, benign malignant, benign/malignant",
    "fitzpatrick": "fitzpatrick type, fitzpatrick scale, fitzpatrick skin type, fitspatrick, fitz, fst, skin type, "
    "skin tone, phototype, skin phototype",
    "tone_group": "",
    "fitzpatrick_origin": "",
    "monk": "monk tone, monk scale, monk skin tone, mst",
    "modality": "image type, photo type",
    "site": "clinic, hospital, centre, center, institution, study site, location",
    "age": "age years, age in years, age approx, patient age",
    "sex": "gender, sex at birth, patient sex",
    "body_site": "anatomical site, anatomic site, anatom site general, body part, body location, body region, "
    "lesion site, lesion location, localization, localisation",
}
NAMES = {field: (field, *filter(None, others.split(", "))) for field, others in _OTHER_NAMES.items()}
IMAGE_NAMES = (*NAMES["image_id"], *NAMES["path"], "id", "ids")
KNOWN_NAMES = frozenset(IMAGE_NAMES).union(*NAMES.values())

# A remark that leaves a name's meaning alone, as in "Age (years)". "Age (months)" is not one.
_REMARK = re.compile(r"\(([^a-z]*|y|yrs|years|y/n|yes/no|m/f|f/m|ivi|fitzpatrick)\)$|[?:*.#]")
_BODY = (
    r"(?i)\b(head|scalp|face|forehead|temple|cheek|nose|ear|eyelid|lip|chin|neck|shoulder|chest|breast|back|trunk|"
    r"torso|abdomen|flank|axilla|groin|genital|buttock|arm|forearm|elbow|wrist|hand|palm|finger|nail|leg|thigh|knee|"
    r"shin|calf|ankle|foot|feet|sole|toe|limb|acral|extremity|extremities)s?\b"
)


def columns_named(columns: Iterable[str], names: Collection[str]) -> list[str]:
    """The columns that go by the first name or, if there are none, by any of the others."""
    keys = {column: _REMARK.sub("", fold(column)) for column in columns}
    wanted = [fold(name) for name in names]
    first = [column for column, key in keys.items() if key == wanted[0]]
    return first or [column for column, key in keys.items() if key in wanted]


def only_column(origin: str, columns: Iterable[str], names: Collection[str], meaning: str) -> str | None:
    """The one column with any of these names, in a file that has no `--map` to settle a doubt."""
    found = columns_named(columns, names)
    if len(found) > 1:
        raise DermhouseError(f"{origin}: which of the columns {listing(found)} holds {meaning}? Remove the others.")
    return next(iter(found), None)


def image_column(origin: str, columns: Collection[str]) -> str:
    """The column by which a table of vectors or predictions names its images."""
    for names in (NAMES["image_id"], NAMES["path"], ("id", "ids")):
        if found := only_column(origin, columns, names, "the images' names"):
            return found
    raise DermhouseError(f"{origin} has no column that names the images, among {listing(columns)}. Call it image_id.")


def chosen_columns(table: Table, mapping: Mapping[str, str]) -> dict[str, str]:
    """The user's `--map`, checked, in the table's own spelling. An empty column name turns the field off."""
    chosen = {}
    for typed, wanted in mapping.items():
        fields = columns_named(NAMES, [typed]) or [field for field in NAMES if columns_named([typed], NAMES[field])]
        if not fields:
            raise DermhouseError(f"--map {typed}={wanted}: there is no field '{typed}'. Use one of {', '.join(NAMES)}.")
        exact = not wanted or wanted in table.columns
        found = [wanted] if exact else [name for name in table.columns if fold(name) == fold(wanted)]
        if len(found) != 1:
            raise DermhouseError(
                f"--map {typed}={wanted}: {table.origin} has no column '{wanted}'. "
                f"Use one of {listing(table.columns, 40)}."
            )
        chosen[fields[0]] = found[0]
    # A condition that has no label beside it is the label, and goes through the vocabulary like any other.
    if "condition" in chosen and "source_label" not in chosen and not columns_named(table.columns, ["source_label"]):
        chosen["source_label"] = chosen.pop("condition")
    return chosen


def map_columns(table: Table, chosen: Mapping[str, str]) -> dict[str, str]:
    """Each field's column: the user's choice, else the one that has the field's own name, else a common name."""
    free = [name for name in table.columns if name not in chosen.values()]
    candidates = {field: columns_named(free, names) for field, names in NAMES.items() if field not in chosen}
    if not columns_named(free, ["source_label"]):
        candidates.pop("condition", None)
    if not any(candidates.get(field) or chosen.get(field) for field in ("image_id", "path")):
        # Beside a file name, a bare "ID" is as likely to number patients or rows as images.
        candidates["image_id"] = columns_named(free, ["id"])
    for name in columns_named(candidates.get("site", ()), ["site", "location"]):
        if candidates.get("body_site") == [] and _names_body_parts(table.cells[name]):
            candidates["site"] = columns_named([other for other in free if other != name], NAMES["site"])
            candidates["body_site"] = [name]
    for field, found in candidates.items():
        if len(found) > 1:
            raise DermhouseError(
                f"{table.origin}: which column is {field}, of {listing(found)}? "
                f"Choose one, as in --map '{field}={found[0]}'."
            )
    for name in columns_named(candidates.get("fitzpatrick", ()), ["skin tone"]):
        if table.cells[name].cast(pl.Float64, strict=False).is_between(7, 10).any():
            raise DermhouseError(
                f"{table.origin}: '{name}' has values from 7 to 10, so is it Monk's scale or Fitzpatrick's? "
                f"Say which, with --map 'monk={name}' or --map 'fitzpatrick={name}'."
            )
    mapped = {field: found[0] for field, found in candidates.items() if found} | dict(chosen)
    return {field: mapped[field] for field in NAMES if mapped.get(field)}


def _names_body_parts(values: pl.Series) -> bool:
    named = values.str.replace_all("_", " ").str.contains(_BODY)
    return named.sum() > named.count() / 2
