"""Values as people type them. Each parser returns None for "not known" and raises ValueError, with what it accepts."""

import re
from typing import TypedDict

from dermhouse.ingest.spelling import fold

CATEGORIES = ("inflammatory", "infectious", "neoplastic", "pigmentary", "vascular_purpuric", "traumatic_other", "other")
TONE_GROUPS = {1: "I-II", 2: "I-II", 3: "III-IV", 4: "III-IV", 5: "V-VI", 6: "V-VI"}
_ROMAN = {"i": 1, "ii": 2, "iii": 3, "iv": 4, "v": 5, "vi": 6}
_TYPES = _ROMAN | {str(number): number for number in TONE_GROUPS}
_NOT_RATED = re.compile(r"[-−]1([.,]0*)?")  # Fitzpatrick17k's convention, which others have copied


class Tone(TypedDict):
    type: int | None
    group: str


def _words(**spellings: str) -> dict[str, str]:
    return {fold(word): meaning for meaning, words in spellings.items() for word in (meaning, *words.split(", "))}


_YES_NO = _words(
    true="t, yes, y, 1, 1.0, 1.00, 1,0, 1,00, malignant",
    false="f, no, n, 0, 0.0, 0.00, 0,0, 0,00, benign, not malignant, non-malignant, non-neoplastic",
    open="indeterminate, indeterminate/benign, indeterminate/malignant, uncertain",
)
_SEXES = _words(female="f, woman, girl", male="m, man, boy", other="x, intersex, non-binary, diverse")
_MODALITIES = _words(
    dermoscopic="dermoscopy, dermatoscopic, dermatoscopy, dermoscope, dermatoscope",
    clinical="clinical: close-up, clinical: overview, clinical photo, clinical photograph, macroscopic",
)
_ORIGINS = {fold(origin): origin for origin in ("dermatologist", "self-reported", "dataset")}


def tone(text: str) -> Tone | None:
    """A Fitzpatrick type and its tone group, or only the group for a pair such as `34` or `III-IV`."""
    if _NOT_RATED.fullmatch(text):
        return None
    bare = re.sub(r"(fitzpatrick|fitz|fst|skin|photo|type)[-_:]?|[.,]0+$", " ", text.lower())
    parts = re.fullmatch(r"\s*(\d|[iv]+)\s*(?:(?:[-–—_/&]|to|or|and)?\s*(\d|[iv]+)\s*)?", bare)
    types = [_TYPES.get(part) for part in parts.groups() if part] if parts else []
    match types:
        case [int(single)]:
            return Tone(type=single, group=TONE_GROUPS[single])
        case [int(low), int(high)] if low < high and TONE_GROUPS[low] == TONE_GROUPS[high]:
            return Tone(type=None, group=TONE_GROUPS[low])
    raise ValueError("a Fitzpatrick type from 1 to 6 or I to VI, or one of the groups I-II, III-IV and V-VI")


def monk(text: str) -> int | None:
    if _NOT_RATED.fullmatch(text):
        return None
    if number := re.fullmatch(r"(?:(?:monk|mst|skin|tone)[\s_-]*)*0?([1-9]|10)(?:[.,]0+)?", text.lower()):
        return int(number[1])
    raise ValueError("a Monk tone from 1 to 10")


def age(text: str) -> float | None:
    if _NOT_RATED.fullmatch(text):
        return None
    number = re.fullmatch(r"(\d+(?:[.,]\d+)?)\s*(?:y|yo|y/o|yrs?|years?(?: old)?|(mo|months?))?", text.lower())
    if number and (years := float(number[1].replace(",", ".")) / (12 if number[2] else 1)) <= 120:
        return years
    raise ValueError("an age in years, from 0 to 120")


def yes_no(text: str) -> bool | None:
    if _NOT_RATED.fullmatch(text):
        return None
    if meaning := _YES_NO.get(fold(text)):
        return None if meaning == "open" else meaning == "true"
    raise ValueError("yes or no, true or false, 1 or 0, malignant or benign")


def sex(text: str) -> str:
    if meaning := _SEXES.get(fold(text)):
        return meaning
    raise ValueError("female, male or other (F, M or X)")


def fitzpatrick_origin(text: str) -> str:
    if meaning := _ORIGINS.get(fold(text)):
        return meaning
    raise ValueError("dermatologist, self-reported or dataset")


def modality(text: str) -> str:
    return _MODALITIES.get(fold(text)) or lower_case(text)


def category(text: str) -> str:
    """One of the paper's categories however it is spelled, or else the user's own."""
    return next((known for known in CATEGORIES if fold(known) == fold(text.replace("/", ""))), lower_case(text))


def lower_case(text: str) -> str:
    """The one spelling that this month's sheet and next month's are sure to share."""
    return " ".join(text.lower().removesuffix(".").split())
