"""What the results show, in a few plain sentences.

Many encoders, cohorts and classes make many tests. A sentence claims a difference only if it survives Holm's
adjustment for all the tests of its kind in the warehouse.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from duckdb import DuckDBPyConnection

from dermhouse.warehouse.folder import column, records

type Row = dict[str, Any]

ALPHA = 0.05
TARGETS = ("condition", "category", "malignant")
MOST_GAPS_NAMED = 2


@dataclass(frozen=True)
class Finding:
    loss: list[str]
    """What is lost on each new cohort, and to what."""
    tone: list[str]
    encoders: list[str]
    """Which is better, where the intervals allow saying so."""
    cautions: list[str]
    synthetic: bool

    @property
    def sentences(self) -> list[str]:
        drawn = [
            "SYNTHETIC: the demo's images are drawn, with planted effects. Their numbers say nothing about real patients."
        ]
        return [*(drawn if self.synthetic else ()), *self.loss, *self.tone, *self.encoders, *self.cautions]

    def __str__(self) -> str:
        return "\n".join(self.sentences)


def find(db: DuckDBPyConnection, protocol: str) -> Finding:
    def view(name: str) -> list[Row]:
        return records(db, "FROM query_table(?) WHERE protocol = ?", [name, protocol])

    probes, synthetic = view("probe_scores"), any(column(db, "SELECT synthetic FROM cohorts"))
    cautions = list(_cautions(db, protocol, probes))
    if not probes:
        nothing = "No probe could be scored, so there is no finding. The view `analyses` says why."
        return Finding([nothing], [], [], cautions, synthetic)
    if protocol == "paper":
        return Finding(*_as_published(view("generalization_gap")), [], cautions, synthetic)
    return Finding(
        list(_loss(probes, view("transfer"))),
        list(_tone(view("tone_gap"), view("tone_gap_by_class"), view("gap_decomposition"))),
        list(_encoders(probes, view("encoder_comparison"))),
        cautions,
        synthetic,
    )


def surviving(tests: Sequence[Row], p: str = "p_value", alpha: float = ALPHA) -> list[Row]:
    """The tests that Holm's method rejects, strongest first."""
    ranked = sorted((test for test in tests if test[p] is not None), key=lambda test: test[p])
    first_kept = next((i for i, test in enumerate(ranked) if test[p] * (len(ranked) - i) >= alpha), len(ranked))
    return ranked[:first_kept]


def _where(rows: Sequence[Row], **equal: object) -> list[Row]:
    return [row for row in rows if all(row[name] == value for name, value in equal.items())]


def _finest(rows: Sequence[Row]) -> list[Row]:
    """The rows of the finest target among them."""
    return next(filter(None, (_where(rows, target=target) for target in TARGETS)), [])


def _populations(rows: Sequence[Row]) -> list[str]:
    return sorted({row["population"] for row in rows})


def _signed(value: float) -> str:
    return f"{value:+z.2f}".replace("-", "−")


def _interval(row: Row, estimate: str) -> str:
    return f"{_signed(row[estimate])}, 95% interval {_signed(row['ci_low'])} to {_signed(row['ci_high'])}"


def _loss(probes: list[Row], transfers: list[Row]) -> Iterator[str]:
    home = "source"
    if transfers and not _where(transfers, trained_on=home):
        home = max(transfers, key=lambda row: sum(p["n_images"] for p in _where(probes, population=row["trained_on"])))[
            "trained_on"
        ]
    transfers = _where(transfers, trained_on=home)
    real = surviving(_where(transfers, component="total"))
    for population in _populations([*probes, *transfers]):
        totals = _finest(_where(transfers, population=population, component="total"))
        if totals:
            best = max(totals, key=lambda row: row["accuracy"])
            parts = _where(transfers, population=population, target=best["target"], encoder=best["encoder"])
            yield _transfer(best, {row["component"]: row for row in parts}, len(totals), is_real=best in real)
        scores = _finest(_where(probes, population=population))
        refits = [row for row in scores if row["n_train"] is not None]
        if refits and (population != home or not transfers):
            best = max(refits, key=lambda row: row["balanced_accuracy"])
            yield f"Fitted on the labels of {population} itself, {_score(best)}"
        for model in (row for row in _where(probes, population=population) if row["n_train"] is None):
            yield f"On {population}, {_score(model)}"


def _score(probe: Row) -> str:
    return (
        f"{probe['encoder']} reaches a balanced accuracy of {probe['balanced_accuracy']:.2f} ({probe['ci_low']:.2f} to "
        f"{probe['ci_high']:.2f}) on {probe['target']}, where guessing among its {probe['n_classes']} classes gives "
        f"{1 / probe['n_classes']:.2f}."
    )


def _transfer(total: Row, parts: dict[str, Row], n_encoders: int, *, is_real: bool) -> str:
    best = f" (the best there of {n_encoders} encoders)" if n_encoders > 1 else ""
    opening = (
        f"A {total['target']} probe fitted on {total['trained_on']} with {total['encoder']}{best} goes from accuracy "
        f"{total['accuracy_home']:.2f} at home to {total['accuracy']:.2f} on {total['population']} "
        f"({_interval(total, 'estimate')})."
    )
    if not is_real:
        return f"{opening} That change could be chance."
    unfamiliar, mix, tone, residual = (parts[name] for name in ("unfamiliar", "disease_mix", "tone_mix", "residual"))
    modalities = total["modality_home"], total["modality"]
    switch = (
        "; the images change from {} to {}".format(*modalities) if all(modalities) and len(set(modalities)) > 1 else ""
    )
    of_tone = "" if tone["estimate"] is None else f"{_signed(tone['estimate'])} with the mix of tones, "
    split = (
        f"Of that, {_signed(unfamiliar['estimate'])} goes with classes that it never saw ({total['unfamiliar_share']:.0%} of "
        f"the images), {_signed(mix['estimate'])} with another mix of the familiar ones, {of_tone}and "
        f"{_signed(residual['estimate'])} with camera, site{'' if of_tone else ', tone'} and everything else{switch}."
    )
    verdict = ""
    if total["estimate"] < 0:  # a part is called the larger only if it is at the unfavourable end of every interval
        rest = [part for part in (tone, residual) if part["estimate"] is not None]
        if unfamiliar["ci_high"] + mix["ci_high"] < sum(part["ci_low"] for part in rest):
            verdict = " Most of the loss is associated with disease."
        elif unfamiliar["ci_low"] + mix["ci_low"] > sum(part["ci_high"] for part in rest):
            verdict = " Disease explains the smaller part of the loss."
    return f"{opening} {split}{verdict}"


def _tone(overall: list[Row], by_class: list[Row], decomposition: list[Row]) -> Iterator[str]:
    if not overall:
        yield "Skin tone could not be assessed: no scored population has two tone groups."
        return
    tests = [row | {"p_unadjusted": row["p_value"], "measure": "accuracy"} for row in overall] + by_class
    # Missed cancers matter most, so they get half of the error rate to themselves.
    cancers, others = _where(tests, measure="sensitivity"), [row for row in tests if row["measure"] != "sensitivity"]
    alpha = ALPHA / 2 if cancers else ALPHA
    found = [*surviving(cancers, "p_unadjusted", alpha), *surviving(others, "p_unadjusted", alpha)]

    for population in _populations(overall):
        rows = _where(overall, population=population)
        assessed = [row for row in rows if row["p_value"] is not None]
        lead = _where(assessed, target="malignant") or _finest(assessed)
        if note := (lead or rows)[0]["note"]:
            yield f"On {population}, tone {note}."
        gaps = _where(found, population=population)
        harms = [gap for gap in gaps if gap["measure"] == "sensitivity"]
        named = [*harms, *[gap for gap in gaps if gap not in harms][:MOST_GAPS_NAMED]]
        yield from (_gap(gap, decomposition) for gap in named)
        if len(gaps) > len(named):
            yield f"{len(gaps) - len(named)} more tone gaps on {population} are in tone_gap and tone_gap_by_class."
        if lead and not gaps:
            yield _no_gap(lead, _where(tests, population=population))


def _gap(gap: Row, decomposition: list[Row]) -> str:
    dark, light, lower = gap["dark"], gap["light"], gap["dark_minus_light"] < 0
    size = _interval(gap, "dark_minus_light")
    held = (
        "with condition held equal"
        if gap["strata"] == "condition"
        else f"with only {gap['strata']} held equal, so differing conditions may explain it"
    )
    if gap["measure"] == "sensitivity":
        worse, better = (dark, light) if lower else (light, dark)
        sentence = (
            f"On {gap['population']}, {gap['encoder']} misses more cancers on tone {worse} than on {better}: "
            f"sensitivity on {dark} less that on {light} is {size}, {held}."
        )
        totals = _where(
            decomposition, component="total", **{key: gap[key] for key in ("encoder", "population", "target")}
        )
        if totals and (totals[0]["estimate"] > 0) == lower:
            sentence += f" Overall accuracy hides this: it is {abs(totals[0]['estimate']):.2f} higher on {worse}."
        return sentence
    what = {"accuracy": f"{gap['target']} accuracy", "recall": f"recall of {gap.get('class')}"}.get(
        gap["measure"], gap["measure"]
    )
    sentence = (
        f"On {gap['population']}, tone {dark} is associated with {'lower' if lower else 'higher'} {what} than {light} "
        f"for {gap['encoder']} ({size}), {held}."
    )
    if gap.get("balanced_refit_gap") is not None:
        sentence += f" A refit that cannot use tone as a shortcut to prevalence has a gap of {_signed(gap['balanced_refit_gap'])}."
    return sentence


def _no_gap(lead: list[Row], tests: list[Row]) -> str:
    weakest = max(lead, key=lambda row: row["detectable_gap"])
    sentence = (
        f"On {weakest['population']}, a gap between tones {weakest['dark']} and {weakest['light']} was not detected; "
        f"one under {weakest['detectable_gap']:.2f} in {weakest['target']} accuracy"
    )
    if cancers := _where(tests, measure="sensitivity"):
        sentence += f", or under {max(row['detectable_gap'] for row in cancers):.2f} in sensitivity,"
    sentence += " would be missed."
    if weakest["target"] == "malignant" and not cancers:
        sentence += " There are too few cancers in each tone to compare sensitivity."
    values = [test["p_unadjusted"] for test in tests if test["p_unadjusted"] is not None]
    if nominal := sum(p < ALPHA for p in values):
        sentence += (
            f" {nominal} of its {len(values)} tone tests gave p < {ALPHA}, which so many tests can give by chance."
        )
    return sentence


def _encoders(probes: list[Row], comparisons: list[Row]) -> Iterator[str]:
    real = surviving(comparisons)
    populations = _populations(comparisons)
    for population in [name for name in populations if name != "source"] or populations:
        pairs = _finest(_where(comparisons, population=population))
        target = pairs[0]["target"]
        beaten: dict[str, list[tuple[str, float]]] = {
            name: [] for pair in pairs for name in (pair["encoder_a"], pair["encoder_b"])
        }
        for pair in pairs:
            if pair in real:
                winner, loser = (pair["encoder_a"], pair["encoder_b"])[:: 1 if pair["difference"] > 0 else -1]
                beaten[winner].append((loser, abs(pair["difference"])))
        scores = {
            row["encoder"]: row["balanced_accuracy"] for row in _where(probes, population=population, target=target)
        }
        best = max(beaten, key=lambda name: (len(beaten[name]), scores.get(name, 0)))
        if not beaten[best]:
            size = f" ({pairs[0]['encoder_a']} less {pairs[0]['encoder_b']}: {_interval(pairs[0], 'difference')})"
            yield f"On {population}, the intervals do not say which encoder is better at {target}{size if len(pairs) == 1 else ''}."
            continue
        wins = ", ".join(f"{name} (by {margin:.2f})" for name, margin in beaten[best])
        level = sorted(beaten.keys() - {best} - {name for name, _ in beaten[best]})
        rest = f" It cannot be told from {', '.join(level)}." if level else ""
        yield f"On {population}, {best} has a higher balanced accuracy on {target} than {wins}.{rest}"


def _as_published(rows: list[Row]) -> tuple[list[str], list[str]]:
    loss, tone = [], []
    for row in rows:
        scores = []
        if row["in_domain"] is not None:
            scores.append(f"{row['in_domain']:.2f} in domain ({row['in_domain_classes']} conditions)")
        if row["shifted"] is not None:
            scores.append(
                f"{row['shifted']:.2f} on {row['shift_population']} ({row['shifted_classes']} classes of {row['shifted_target']})"
            )
        if scores:
            loss.append(f"{row['encoder']} has a balanced accuracy of {' and '.join(scores)}.")
        if row["tone_gap"] is not None:
            tone.append(
                f"On {row['tone_population']}, the tone gap of {row['encoder']} (best group less worst) is {row['tone_gap']:.2f}."
            )
    return list(dict.fromkeys(loss)), list(dict.fromkeys(tone))


def _cautions(db: DuckDBPyConnection, protocol: str, probes: list[Row]) -> Iterator[str]:
    if protocol == "paper":
        yield (
            "These are the paper's figures, for comparison with it. Its scores on different cohorts are not comparable, and "
            "its tone gap is above 0 even with no tone effect. Base decisions on --protocol strict."
        )
    [stale] = column(db, "SELECT count(*) FROM analyses WHERE protocol = ? AND status = 'stale'", [protocol])
    if stale:
        yield f"{stale:,} analyses are stale and left out. Run `dermhouse analyze`."
    for encoder, datasets in sorted(
        {(row["encoder"], row["pretraining_overlap"]) for row in probes if row["pretraining_overlap"]}
    ):
        yield f"{encoder} is reported to have been pretrained on images of {datasets}, which may flatter its scores there."
    unknown = "SELECT cohort, sum(n_images) FROM unknown_labels WHERE EXISTS (FROM transfer) GROUP BY ALL ORDER BY ALL"
    for cohort, n_images in db.execute(unknown).fetchall() if protocol == "strict" else ():
        yield (
            f"{n_images:,} images of {cohort} have labels that the vocabulary does not know. If those are other names for "
            "familiar diseases, the loss to unseen classes is overstated: see `dermhouse vocabulary --unknown`."
        )
