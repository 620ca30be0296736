"""Small drawn cohorts in four public datasets' own layouts, with effects planted for an audit to find.

Disease: most of SCIN is rashes, which the source cohorts lack. Tone: DDI has the source's diseases in equal numbers
in every tone group, but on V-VI many of its cancers are drawn like benign lesions.
"""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray
from PIL import Image

from dermhouse.ingest import SYNTHETIC_MARKER

SIZE = 96
MISLEADING = 0.16  # the share of cases that look like another disease, so that no probe is perfect
HIDDEN_ON_DARK_SKIN = 0.5  # the share of cancers on V-VI that look benign

type Colour = tuple[int, int, int]
type Plane = NDArray[np.floating]


@dataclass(frozen=True)
class Look:
    """How a disease is drawn. Lengths are shares of the picture's width."""

    colour: Colour
    radius: float
    spots: int = 1
    ragged: float = 0.05
    marks: Colour = (0, 0, 0)
    marked: float = 0.0  # the share of each spot that marks cover
    grain: int = 8  # marks across the picture
    ring: bool = False


LESIONS = {
    "nv": Look((120, 72, 45), 0.2),
    "mel": Look((60, 38, 34), 0.28, ragged=0.3, marks=(85, 100, 135), marked=0.35, grain=7),
    "bcc": Look((228, 150, 150), 0.24, ragged=0.12, marks=(175, 30, 40), marked=0.2, grain=14),
    "bkl": Look((176, 132, 78), 0.27, ragged=0.1, marks=(85, 58, 30), marked=0.3, grain=32),
}
CANCERS = ("mel", "bcc")
RASHES = {
    "Eczema": Look((205, 105, 100), 0.2, spots=4, ragged=0.35, marks=(170, 70, 65), marked=0.3, grain=30),
    "Psoriasis": Look((195, 80, 85), 0.16, spots=4, ragged=0.15, marks=(240, 232, 228), marked=0.45, grain=26),
    "Urticaria": Look((232, 145, 140), 0.11, spots=8, ragged=0.2),
    "Tinea": Look((185, 75, 70), 0.22, spots=2, ring=True),
    "Folliculitis": Look((200, 70, 60), 0.035, spots=16, marks=(240, 225, 170), marked=0.3, grain=40),
    "Purpura": Look((100, 35, 85), 0.06, spots=12, ragged=0.3),
}
SKIN: dict[int, Colour] = {
    1: (244, 214, 196),
    2: (232, 194, 168),
    3: (210, 166, 130),
    4: (182, 134, 98),
    5: (138, 96, 66),
    6: (100, 68, 50),
}

_SOURCE_LESIONS = {"nv": 96, "mel": 72, "bcc": 72, "bkl": 72}
_DDI_NAMES = {"nv": "melanocytic-nevi", "mel": "melanoma", "bcc": "basal-cell-carcinoma", "bkl": "seborrheic-keratosis"}
_DDI_PER_CELL = 40
_SCIN_FAMILIAR = {"Melanocytic Nevus": "nv", "Basal Cell Carcinoma": "bcc"}
_SCIN_CASES = dict.fromkeys([*RASHES, *_SCIN_FAMILIAR], 30)


def draw_cohorts(folder: Path, seed: int = 0) -> list[Path]:
    """Draw HAM10000, ISIC 2019, SCIN and DDI look-alikes under `folder`, and return their folders."""
    source, shift, tone = np.random.default_rng(seed).spawn(3)
    cohorts = ham10000, isic2019, scin, ddi = [folder / name for name in ("ham10000", "isic2019", "scin", "ddi")]
    for cohort in cohorts:
        _write(cohort / SYNTHETIC_MARKER, b"Drawn by `dermhouse demo`. No image or row here is of a real person.\n")
    _draw_sources(ham10000, isic2019, source)
    _draw_scin(scin, shift)
    _draw_ddi(ddi, tone)
    return cohorts


def _draw_sources(ham10000: Path, isic2019: Path, rng: np.random.Generator) -> None:
    """As in the real releases, ISIC 2019 holds every HAM10000 image, and some lesions were photographed twice."""
    ham_rows: list[dict[str, object]] = []
    truths: list[dict[str, object]] = []
    details: list[dict[str, object]] = []
    for number, dx in enumerate(_each(_SOURCE_LESIONS)):
        look, skin = _apparent(dx, LESIONS, rng), int(rng.integers(1, 4))
        in_ham = number % 3 > 0
        lesion = f"{'HAM' if in_ham else 'BCN'}_99{number:05}"
        age, sex, site = (
            5 * int(rng.integers(5, 17)),
            rng.choice(["female", "male"]),
            rng.choice(["head/neck", "trunk"]),
        )
        for _ in range(1 + (number % 4 == 0)):
            image, picture = f"ISIC_99{len(truths):05}", _photograph(look, skin, "JPEG", rng)
            _write(isic2019 / "ISIC_2019_Training_Input" / f"{image}.jpg", picture)
            classes = ("MEL", "NV", "BCC", "AK", "BKL", "DF", "VASC", "SCC", "UNK")
            truths.append({"image": image} | {name: float(name == dx.upper()) for name in classes})
            details.append(
                {"image": image, "age_approx": age, "anatom_site_general": site, "lesion_id": lesion, "sex": sex}
            )
            if in_ham:
                _write(ham10000 / "HAM10000_images_part_1" / f"{image}.jpg", picture)
                diagnosis = {"lesion_id": lesion, "image_id": image, "dx": dx, "dx_type": "histo"}
                ham_rows.append(diagnosis | {"age": age, "sex": sex, "localization": site})
    _write_table(ham10000 / "HAM10000_metadata.csv", ham_rows)
    _write_table(isic2019 / "ISIC_2019_Training_GroundTruth.csv", truths)
    _write_table(isic2019 / "ISIC_2019_Training_Metadata.csv", details)


def _draw_scin(folder: Path, rng: np.random.Generator) -> None:
    cases: list[dict[str, object]] = []
    labels: list[dict[str, object]] = []
    for number, label in enumerate(_each(_SCIN_CASES)):
        look = _apparent(label, RASHES, rng) if label in RASHES else _apparent(_SCIN_FAMILIAR[label], LESIONS, rng)
        case, skin = str(9_000_000_000_000_000_000 + number), int(rng.integers(1, 7))
        paths = [f"dataset/images/{case}{shot}.png" for shot in range(1 + number % 3)]
        for path in paths:
            _write(folder / path, _photograph(look, skin, "PNG", rng))
        cases.append(
            {"case_id": case, "sex_at_birth": rng.choice(["FEMALE", "MALE"]), "fitzpatrick_skin_type": f"FST{skin}"}
            | {f"image_{shot}_path": path for shot, path in enumerate([*paths, None, None][:3], 1)}
        )
        labels.append(
            {
                "case_id": case,
                "weighted_skin_condition_label": repr({label: 1.0}),
                "dermatologist_fitzpatrick_skin_type_label_1": f"FST{skin}",
            }
        )
    _write_table(folder / "dataset" / "scin_cases.csv", cases)
    _write_table(folder / "dataset" / "scin_labels.csv", labels)


def _draw_ddi(folder: Path, rng: np.random.Generator) -> None:
    rows: list[dict[str, object]] = []
    benign = [look for dx, look in LESIONS.items() if dx not in CANCERS]
    for lighter in (1, 3, 5):
        for number, dx in enumerate(_each(dict.fromkeys(LESIONS, _DDI_PER_CELL))):
            # Shares are dealt out, not drawn, so that whatever the seed, tone groups differ only as planted.
            place = number % _DDI_PER_CELL / _DDI_PER_CELL
            look = _apparent(dx, LESIONS, rng, misleading=place >= 1 - MISLEADING)
            if lighter == 5 and dx in CANCERS and place < HIDDEN_ON_DARK_SKIN:
                look = benign[rng.integers(len(benign))]
            file = f"{len(rows) + 1:06}.png"
            _write(folder / file, _photograph(look, lighter + int(rng.integers(2)), "PNG", rng))
            names = {"": len(rows), "DDI_ID": len(rows) + 1, "DDI_file": file}
            facts = {"skin_tone": f"{lighter}{lighter + 1}", "malignant": str(dx in CANCERS), "disease": _DDI_NAMES[dx]}
            rows.append(names | facts)
    _write_table(folder / "ddi_metadata.csv", rows)


def _each(counts: Mapping[str, int]) -> list[str]:
    return [name for name, count in counts.items() for _ in range(count)]


def _apparent(
    disease: str, looks: Mapping[str, Look], rng: np.random.Generator, misleading: bool | None = None
) -> Look:
    """The look of one case: its disease's, or now and then another's."""
    if misleading is None:
        misleading = rng.random() < MISLEADING
    return looks[str(rng.choice([name for name in looks if name != disease])) if misleading else disease]


def _photograph(look: Look, fitzpatrick: int, file_format: str, rng: np.random.Generator) -> bytes:
    skin = SKIN[fitzpatrick] + rng.normal(0, 4, 3) + 3 * _noise(12, rng)[..., None]
    texture = _noise(look.grain, rng)
    is_mark = texture > np.quantile(texture, 1 - look.marked)
    lesion = np.where(is_mark[..., None], look.marks, look.colour) + rng.normal(0, 9, 3)
    cover = rng.uniform(0.75, 1) * _outline(look, rng)[..., None]
    pixels = (skin + cover * (lesion - skin)) * rng.uniform(0.9, 1.08) + 2 * _noise(SIZE, rng)[..., None]
    encoded = io.BytesIO()
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(encoded, file_format, quality=92, compress_level=1)
    return encoded.getvalue()


def _outline(look: Look, rng: np.random.Generator) -> Plane:
    """How far each pixel lies within a spot, from 0 to 1."""
    axis = np.linspace(0, 1, SIZE, dtype=np.float32)
    reach = 0.08 if look.spots == 1 else 0.4
    x, y = rng.uniform(0.5 - reach, 0.5 + reach, (2, look.spots, 1, 1)).astype(np.float32)
    width, height = look.radius * rng.uniform(0.75, 1.25, (2, look.spots, 1, 1)).astype(np.float32)
    distance = np.sqrt((((axis - x) / width) ** 2 + ((axis[:, None] - y) / height) ** 2).min(axis=0))
    distance += look.ragged * _noise(9, rng)
    depth = 0.2 - abs(distance - 1) if look.ring else 1 - distance
    return np.clip(0.5 + 4 * depth, 0, 1)


def _noise(grain: int, rng: np.random.Generator) -> Plane:
    coarse = Image.fromarray(rng.standard_normal((grain, grain), np.float32))
    return np.asarray(coarse.resize((SIZE, SIZE), Image.Resampling.BICUBIC))


def _write_table(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    _write(path, pl.DataFrame(rows, infer_schema_length=None).write_csv().encode())


def _write(path: Path, content: bytes) -> None:
    """A file that is already right is left alone, so that the warehouse sees nothing new in it."""
    if not path.is_file() or path.read_bytes() != content:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
