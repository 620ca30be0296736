"""What a probe fitted on one population loses on another, and to what."""

import numpy as np
import polars as pl

from .features import Codes, Floats, Mask
from .probes import Fitter, typical_c
from .protocol import Protocol
from .resampling import Bootstrap, Estimate, ratio
from .sample import CannotRun, Outcome, Sample
from .tone import TONES, tone_codes

FEWEST_GROUPS = 10
UNKNOWN = len(TONES)


def transfer(protocol: Protocol, away: Sample, home: Sample) -> Outcome:
    """`home` has out-of-fold predictions. Groups that it shares with `away` are left out of `away`."""
    away = away.where(~pl.col("group_id").is_in(home.rows["group_id"].implode()))
    if (n_groups := away.rows["group"].n_unique()) < FEWEST_GROUPS:
        raise CannotRun(
            f"too few groups: {n_groups} are not also in the population trained on, and {FEWEST_GROUPS} are needed"
        )
    n_classes = len(home.classes)
    labels = away.rows[away.target].replace_strict(home.classes, range(n_classes), default=n_classes).to_numpy()
    familiar, hits = np.flatnonzero(labels < n_classes), np.zeros(len(away), bool)
    if len(familiar):
        c = typical_c(home)
        probe = home.once(("whole", home.target, c), lambda: Fitter(home).fit(np.arange(len(home)), c=c))
        hits[familiar] = probe.predict(away.x(familiar)) == labels[familiar]

    def tally(sample: Sample, labels: Codes, hits: Mask, stream: int) -> tuple[Floats, Floats]:
        cells = labels * (UNKNOWN + 1) + tone_codes(sample) % (UNKNOWN + 1)
        bootstrap = Bootstrap(sample.groups, draws=protocol.draws, stream=stream)
        sizes, right = bootstrap.tally(cells, (n_classes + 1) * (UNKNOWN + 1), hits)
        return sizes.reshape(-1, n_classes + 1, UNKNOWN + 1), right.reshape(-1, n_classes + 1, UNKNOWN + 1)

    parts = decompose(*tally(home, home.labels, home.hits, 0), *tally(away, labels, hits, 1))
    parts["disease_less_rest"] = 2 * (parts["unfamiliar"] + parts["disease_mix"]) - parts["total"]
    context: dict[str, str | int] = {
        "n_images": len(away),
        "n_groups": n_groups,
        "n_familiar": len(familiar),
        "n_right": int(hits.sum()),
        "modality_home": _modalities(home),
        "modality": _modalities(away),
    }
    return Outcome(
        [Estimate("transfer", d, part, protocol.refit_inflation, context=context) for part, d in parts.items()]
    )


def decompose(n_home: Floats, right_home: Floats, n_away: Floats, right_away: Floats) -> dict[str, Floats]:
    """Split the change in accuracy, given counts by draw, class and tone. The last class holds all unfamiliar ones.

    With u the unfamiliar share, p a familiar class's share, a its accuracy at home, and s what the new tones within
    it would add to that accuracy at home:

        unfamiliar  = −u · (accuracy on the familiar)
        disease_mix = Σ (p_away − p_home)·(a + s/2)
        tone_mix    = Σ s·(p_away + p_home) / 2

    which averages the two orders of changing disease and tone. The residual is the rest.
    """
    everyone, right = n_away.sum(axis=(1, 2)), right_away.sum(axis=(1, 2))
    n_home, right_home, n_away = n_home[:, :-1], right_home[:, :-1], n_away[:, :-1]
    at_home, n_familiar = right_home.sum(axis=(1, 2)) / n_home.sum(axis=(1, 2)), n_away.sum(axis=(1, 2))
    total = right / everyone - at_home

    # With nothing familiar the mix and the accuracy on it count as unchanged, and the whole loss is `unfamiliar`.
    p_home = n_home.sum(axis=2) / n_home.sum(axis=(1, 2))[:, None]
    p_away = ratio(n_away.sum(axis=2), n_familiar[:, None], p_home)
    unfamiliar = -(1 - n_familiar / everyone) * ratio(right, n_familiar, at_home)
    accuracy = ratio(right_home.sum(axis=2), n_home.sum(axis=2), at_home[:, None])

    toned_home, toned_right, toned_away = n_home[..., :UNKNOWN], right_home[..., :UNKNOWN], n_away[..., :UNKNOWN]
    over_tones = ratio(toned_right.sum(axis=2), toned_home.sum(axis=2))
    by_tone = ratio(toned_right, toned_home, over_tones[..., None])
    shift = ratio((toned_away * by_tone).sum(axis=2), toned_away.sum(axis=2), over_tones) - over_tones

    parts = {"unfamiliar": unfamiliar, "disease_mix": ((p_away - p_home) * (accuracy + shift / 2)).sum(axis=1)}
    if toned_home[0].any() and toned_away[0].any():
        parts["tone_mix"] = (shift * (p_away + p_home)).sum(axis=1) / 2
    return {"total": total, **parts, "residual": total - np.sum(list(parts.values()), axis=0)}


def _modalities(sample: Sample) -> str:
    return " and ".join(sample.rows["modality"].drop_nulls().unique().sort())
