"""The encoders, settings and versions behind the page."""

import platform
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

from dermhouse.report.finding.rows import Row
from dermhouse.report.parts import Cell, Figure, table
from dermhouse.report.reader import Reader
from dermhouse.report.wording import listed

KINDS = {"computed": "embedded here", "imported": "vectors imported", "model": "deployed classifier's answers"}
LIBRARIES = ("dermhouse", "duckdb", "numpy", "scipy", "faiss-cpu", "altair", "vl-convert-python")


def encoders(reader: Reader) -> Figure:
    rows = reader.rows("encoders")

    def weights(row: Row) -> Cell | None:
        revision = f"revision {row['revision'][:12]}" if row["revision"] else ""
        return Cell(row["identity"][:12], [revision]) if row["identity"] else None

    return Figure(
        "encoders",
        "Encoders",
        "The fingerprint covers an encoder's weights and its preparation of images, so two reports with the same one "
        "used the same model.",
        reader.sql("encoders"),
        table(
            rows,
            {
                "Encoder": lambda row: row["encoder"],
                "Kind": lambda row: KINDS[row["kind"]],
                "Vector length": lambda row: row["width"] and f"{row['width']:,}",
                "Precision": lambda row: row["precision"],
                "Fingerprint": weights,
            },
        ),
        notes=[] if rows else ["There is no encoder yet."],
    )


def described(settings: Mapping[str, Any]) -> dict[str, str]:
    """A protocol's fields in words, and the versions installed."""
    unit = "whole groups" if settings["by_group"] else "single images"
    split = f"{settings['folds']} folds" if settings["folds"] else "one 70/30 split"
    strength = f"C = {settings['c']}" if settings["c"] else "regularisation chosen inside each training fold"
    widened = f"; variance of probes and purity × {settings['refit_inflation']} for refitting"
    return {
        "Protocol": f"{settings['name']}, revision {settings['revision']}",
        "Probes": f"Logistic regression with balanced classes; {split}, by group; {strength}",
        "Intervals": f"95%, from {settings['draws']:,} resamples of {unit} ({settings['purity_draws']:,} for purity)"
        f"{widened * (settings['refit_inflation'] != 1)}; Wilson's for cells and shares",
        "Few labels": f"{listed([str(n) for n in settings['shots']])} per class",
        "Vocabulary": "The built-in disease names and categories are model-labelled and not clinically reviewed",
        "Page made with": ", ".join(
            [*(f"{name} {version(name)}" for name in LIBRARIES), f"Python {platform.python_version()}"]
        ),
    }
