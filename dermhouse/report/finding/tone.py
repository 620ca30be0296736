"""What was found about skin tone, and how large a gap would have been missed."""

from collections.abc import Iterator

from .rows import ALPHA, Row, finest, populations, signed, surviving, where, with_interval


def about_tone(overall: list[Row], by_class: list[Row], decomposition: list[Row]) -> Iterator[str]:
    if not overall:
        yield "Skin tone could not be assessed: no scored population has two tone groups."
        return
    tests = [row | {"p_unadjusted": row["p_value"], "measure": "accuracy"} for row in overall] + by_class
    # Missed cancers matter most, so they get half of the error rate to themselves.
    cancers, others = where(tests, measure="sensitivity"), [row for row in tests if row["measure"] != "sensitivity"]
    alpha = ALPHA / 2 if cancers else ALPHA
    found = [*surviving(cancers, "p_unadjusted", alpha), *surviving(others, "p_unadjusted", alpha)]

    for population in populations(overall):
        rows = where(overall, population=population)
        assessed = [row for row in rows if row["p_value"] is not None]
        lead = where(assessed, target="malignant") or finest(assessed)
        if note := (lead or rows)[0]["note"]:
            yield f"On {population}, tone {note}."
        gaps = where(found, population=population)
        harms = where(gaps, measure="sensitivity")
        named = [*harms, *[gap for gap in gaps if gap not in harms][:1]]
        yield from (_cancers(gap, decomposition) if gap in harms else _gap(gap) for gap in named)
        if more := len(gaps) - len(named):
            yield f"On {population}, {more} more of the tone tests {'finds' if more == 1 else 'find'} a gap."
        if lead and not gaps:
            yield _no_gap(lead, where(tests, population=population))


def without_tones(probes: list[Row], overall: list[Row]) -> Iterator[str]:
    """What is said of one population's tones must not be taken for another's."""
    if overall and (rest := sorted({*populations(probes)} - {*populations(overall), "source"})):
        yield f"Skin tone could not be assessed on {', '.join(rest)}: fewer than two tone groups are recorded there."


def _held_equal(gap: Row) -> str:
    if gap["strata"] == "condition":
        return "with condition held equal"
    return f"with only {gap['strata']} held equal, so differing conditions may explain it"


def _cancers(gap: Row, decomposition: list[Row]) -> str:
    dark, light, lower = gap["dark"], gap["light"], gap["dark_minus_light"] < 0
    worse, better = (dark, light) if lower else (light, dark)
    sentence = (
        f"On {gap['population']}, {gap['encoder']} misses more cancers on tone {worse} than on {better}: "
        f"sensitivity on {dark} less that on {light} is {with_interval(gap, 'dark_minus_light')}, {_held_equal(gap)}."
    )
    totals = where(decomposition, component="total", **{key: gap[key] for key in ("encoder", "population", "target")})
    if totals and (higher := totals[0]["estimate"] * (1 if lower else -1)) >= 0.005:
        sentence += f" Overall accuracy hides this: it is {higher:.2f} higher on {worse}."
    return sentence


def _gap(gap: Row) -> str:
    measures = {"accuracy": f"{gap['target']} accuracy", "recall": f"recall of {gap.get('class')}"}
    sentence = (
        f"On {gap['population']}, tone {gap['dark']} is associated with "
        f"{'lower' if gap['dark_minus_light'] < 0 else 'higher'} {measures.get(gap['measure'], gap['measure'])} than "
        f"{gap['light']} for {gap['encoder']} ({with_interval(gap, 'dark_minus_light')}), {_held_equal(gap)}."
    )
    if (refit := gap.get("balanced_refit_gap")) is not None:
        sentence += f" A refit that cannot use tone as a shortcut to prevalence has a gap of {signed(refit)}."
    return sentence


def _no_gap(lead: list[Row], tests: list[Row]) -> str:
    weakest = max(lead, key=lambda row: row["detectable_gap"])
    what = "accuracy on malignancy" if weakest["target"] == "malignant" else f"{weakest['target']} accuracy"
    sentence = (
        f"On {weakest['population']}, a gap between tones {weakest['dark']} and {weakest['light']} was not detected; "
        f"one under {weakest['detectable_gap']:.2f} in {what}"
    )
    if cancers := where(tests, measure="sensitivity"):
        sentence += f", or under {max(row['detectable_gap'] for row in cancers):.2f} in sensitivity,"
    sentence += " would be missed."
    if weakest["target"] == "malignant" and not cancers:
        sentence += " There are too few cancers in each tone to compare sensitivity."
    values = [test["p_unadjusted"] for test in tests if test["p_unadjusted"] is not None]
    if nominal := sum(p < ALPHA for p in values):
        sentence += f" {nominal} of its {len(values)} tone tests gave p < {ALPHA}, as so many tests can by chance."
    return sentence
