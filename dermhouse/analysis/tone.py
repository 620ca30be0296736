"""Accuracy on darker skin against lighter, with disease held equal."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from .features import Codes, Mask
from .logistic import balanced_weights
from .probes import TUNING_TOLERANCE, Fitter
from .protocol import Protocol
from .resampling import Bootstrap, Estimate, ratio
from .sample import CannotRun, Outcome, Sample

TONES = ("I-II", "III-IV", "V-VI")
PAIRS = (("V-VI", "I-II"), ("V-VI", "III-IV"), ("III-IV", "I-II"))
"""Dark and light, in order of preference."""
GROUPS_A_SIDE = 30
GROUPS_A_SIDE_IN_A_CLASS = 10


class Strata(NamedTuple):
    level: str
    codes: Codes
    known: Mask


@dataclass(frozen=True)
class Contrast:
    """The images of two tone groups that lie in strata which both have."""

    strata: Strata
    dark: Mask
    light: Mask
    context: dict[str, str | int]

    def estimate(self, statistic: str, bootstrap: Bootstrap, hits: Mask, subject: str | None = None) -> Estimate:
        """Σ w·(a_dark − a_light) / Σ w over strata, with Mantel-Haenszel's w = n_dark·n_light / (n_dark + n_light).

        A bootstrap of few or flawless groups has too little spread, so each side adds 1 / groups² to the variance:
        about what one more right and one more wrong group would add. Groups are counted by Kish's formula, since where
        tones barely overlap a handful of them carry most of the weight.
        """
        shared = np.unique(self.strata.codes[self.dark])
        cells = np.searchsorted(shared, self.strata.codes)
        n_dark, right_dark = bootstrap.tally(cells, len(shared), hits, self.dark)
        n_light, right_light = bootstrap.tally(cells, len(shared), hits, self.light)
        differences = ratio(right_dark * n_light - right_light * n_dark, n_dark + n_light).sum(axis=1)
        draws = ratio(differences, ratio(n_dark * n_light, n_dark + n_light).sum(axis=1), np.nan)
        weights = n_dark[0] * n_light[0] / (n_dark[0] + n_light[0])
        small = 0.0
        for side, sizes in ((self.dark, n_dark[0]), (self.light, n_light[0])):
            of_group = np.bincount(bootstrap.groups[side], (weights / weights.sum() / sizes)[cells[side]])
            small += float(of_group @ of_group) ** 2
        return Estimate(statistic, draws, subject, extra_variance=small, context=self.context)


def tone_codes(sample: Sample) -> Codes:
    """Each image's place in `TONES`, or -1."""
    return sample.rows["tone_group"].replace_strict(TONES, range(3), default=-1, return_dtype=pl.Int64).to_numpy()


def tone(protocol: Protocol, sample: Sample) -> Outcome:
    """Tone contrasts of a sample that has predictions."""
    tones = tone_codes(sample)
    present = [name for code, name in enumerate(TONES) if (tones == code).any()]
    if len(present) < 2:
        raise CannotRun(f"only one tone group, {present[0]}" if present else "no tone: no scored image has one")
    bootstrap = Bootstrap(sample.units(by_group=protocol.by_group), draws=protocol.draws)
    if not protocol.by_group:
        sizes, right = bootstrap.tally(tones, 3, sample.hits, tones >= 0)
        accuracy = ratio(right, sizes, np.nan)[:, sizes[0] > 0]
        difference = accuracy[:, -1] - accuracy[:, 0]
        context = {"dark": present[-1], "light": present[0]}
        return Outcome(
            [Estimate("tone_range", np.ptp(accuracy, axis=1)), Estimate("tone", difference, context=context)]
        )

    sides = {name: tones == code for code, name in enumerate(TONES)}
    sizes_by_tone = {name: _n_groups(sample, side) for name, side in sides.items()}
    pairs = [pair for pair in PAIRS if min(sizes_by_tone[name] for name in pair) >= GROUPS_A_SIDE]
    levels = _levels(sample)
    contrast = next(filter(None, (_contrast(sample, levels, sides, pair, GROUPS_A_SIDE) for pair in pairs)), None)
    pair = (str(contrast.context["dark"]), str(contrast.context["light"])) if contrast else None
    outcome = Outcome(note=_what_was_not_assessed(sizes_by_tone, pair))
    if decomposed := pair or next(iter(pairs), None):
        outcome.estimates += _decomposition(sample, bootstrap, sides, decomposed)
    if contrast and pair:
        outcome.estimates.append(contrast.estimate("tone", bootstrap, sample.hits))
        for code, name in enumerate(sample.classes):
            within = {side: rows & (sample.labels == code) for side, rows in sides.items()}
            if of_class := _contrast(sample, levels, within, pair, GROUPS_A_SIDE_IN_A_CLASS):
                outcome.estimates.append(of_class.estimate("tone_by_class", bootstrap, sample.hits, name))
        if sample.vectors is not None:
            outcome.estimates.append(contrast.estimate("tone_balanced", bootstrap, _balanced_refit(sample, tones)))
    return outcome


def _n_groups(sample: Sample, rows: Mask) -> int:
    return len(np.unique(sample.groups[rows]))


def _levels(sample: Sample) -> list[Strata]:
    """From finest to coarsest. Each holds the target equal too, since accuracy differs most between its classes."""
    order = ("condition", "category", "malignant")
    return [
        Strata(
            level,
            sample.codes(*dict.fromkeys([level, sample.target, "modality", "site"])),
            sample.rows[level].is_not_null().to_numpy(),
        )
        for level in order[: order.index(sample.target) + 1]
    ]


def _contrast(
    sample: Sample, levels: list[Strata], sides: dict[str, Mask], pair: tuple[str, str], needed: int
) -> Contrast | None:
    """At the finest level that leaves enough groups on each side."""
    for strata in levels:
        dark, light = (sides[name] & strata.known for name in pair)
        shared = np.isin(strata.codes, np.intersect1d(strata.codes[dark], strata.codes[light]))
        dark, light = dark & shared, light & shared
        sizes = {"n_groups_dark": _n_groups(sample, dark), "n_groups_light": _n_groups(sample, light)}
        if min(sizes.values()) >= needed:
            return Contrast(strata, dark, light, {"dark": pair[0], "light": pair[1], "strata": strata.level, **sizes})
    return None


def _what_was_not_assessed(sizes: dict[str, int], pair: tuple[str, str] | None) -> str | None:
    few = [name for name in reversed(TONES) if sizes[name] < GROUPS_A_SIDE]
    reasons = [
        f"{name} has too few groups to assess ({sizes[name]} of the {GROUPS_A_SIDE} needed)"
        if name in few
        else f"{name} could not be assessed: too few groups share a class, modality and site with another tone"
        for name in (few if len(few) > 1 else PAIRS[0])
        if name not in (pair or ())
    ]
    return "; ".join(reasons) or None


def _decomposition(
    sample: Sample, bootstrap: Bootstrap, sides: dict[str, Mask], pair: tuple[str, str]
) -> list[Estimate]:
    """Kitagawa's split of the plain difference in accuracy, over the conditions that both sides have.

    disease_mix    = Σ (p_dark − p_light)·(a_dark + a_light) / 2
    within_disease = Σ (a_dark − a_light)·(p_dark + p_light) / 2
    """
    cells = sample.codes("condition")
    n_cells = int(cells.max()) + 1
    named = np.bincount(cells, sample.rows["condition"].is_not_null().to_numpy()) > 0
    (n_dark, right_dark), (n_light, right_light) = (
        bootstrap.tally(cells, n_cells, sample.hits, sides[name]) for name in pair
    )
    shared = (n_dark > 0) & (n_light > 0) & named
    p_dark, p_light = (ratio(n * shared, (n * shared).sum(axis=1, keepdims=True)) for n in (n_dark, n_light))
    a_dark, a_light = ratio(right_dark, n_dark), ratio(right_light, n_light)

    total = ratio(right_dark.sum(axis=1), n_dark.sum(axis=1)) - ratio(right_light.sum(axis=1), n_light.sum(axis=1))
    mix = ((p_dark - p_light) * (a_dark + a_light)).sum(axis=1) / 2
    within = ((a_dark - a_light) * (p_dark + p_light)).sum(axis=1) / 2
    parts = {"total": total, "disease_mix": mix, "within_disease": within, "unshared": total - mix - within}
    small = sum(1 / _n_groups(sample, sides[name]) ** 2 for name in pair)
    whole = Estimate("decomposition", total, context={"dark": pair[0], "light": pair[1]})
    return [
        whole._replace(draws=draws, subject=part, extra_variance=small * (part in ("total", "within_disease")))
        for part, draws in parts.items()
    ]


def _balanced_refit(sample: Sample, tones: Codes) -> Mask:
    """The hits of a probe whose classes weigh the same within each tone, so that tone says nothing of prevalence."""
    folds, fitter, hits = sample.rows["fold"].to_numpy(), Fitter(sample), np.zeros(len(sample), bool)
    for fold in np.unique(folds):
        train, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        weights = np.zeros(len(train), np.float32)
        for code in np.unique(tones[train]):
            weights[tones[train] == code] = balanced_weights(sample.labels[train][tones[train] == code])
        probe = fitter.fit(train, c=sample.rows["c"][int(test[0])], weights=weights, tolerance=TUNING_TOLERANCE)
        hits[test] = probe.predict(sample.x(test)) == sample.labels[test]
    return hits
