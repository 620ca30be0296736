"""What is lost on a new cohort, and to what."""

from collections.abc import Iterator

from .rows import Row, finest, populations, signed, surviving, where, with_interval


def about_loss(probes: list[Row], transfers: list[Row]) -> Iterator[str]:
    """Home is the source or, without one, the largest population."""
    sizes = {row["population"]: row["n_images"] for row in sorted(probes, key=lambda row: row["n_images"])}
    homes = sorted({row["trained_on"] for row in transfers})
    home = max(homes, key=lambda name: (name == "source", sizes.get(name, 0)), default=None)
    transfers = where(transfers, trained_on=home)
    real = surviving(where(transfers, component="total"))
    for population in populations([*probes, *transfers]):
        sentences = []
        if totals := finest(where(transfers, population=population, component="total")):
            best = max(totals, key=lambda row: row["accuracy"])
            parts = where(transfers, population=population, target=best["target"], encoder=best["encoder"])
            sentences.append(_change(best, len(totals)))
            sentences += _causes({row["component"]: row for row in parts}) if best in real else ["That may be chance."]
        scores = where(probes, population=population)
        if population != home and (refits := finest([row for row in scores if row["n_train"] is not None])):
            best = max(refits, key=lambda row: row["balanced_accuracy"])
            sentences.append(f"Fitted on the labels of {population} itself, {_score(best)}")
        if sentences:
            yield " ".join(sentences)
        yield from (f"On {population}, {_score(model)}" for model in where(scores, n_train=None))


def _score(probe: Row) -> str:
    return (
        f"{probe['encoder']} reaches a balanced accuracy of {probe['balanced_accuracy']:.2f} ({probe['ci_low']:.2f} to "
        f"{probe['ci_high']:.2f}) on {probe['target']}, where guessing among its {probe['n_classes']} classes gives "
        f"{1 / probe['n_classes']:.2f}."
    )


def _change(total: Row, n_encoders: int) -> str:
    best = f" (the highest there of {n_encoders} encoders)" if n_encoders > 1 else ""
    return (
        f"On {total['population']}, a {total['target']} probe fitted on {total['trained_on']} with "
        f"{total['encoder']}{best} has an accuracy of {total['accuracy']:.2f}, against {total['accuracy_home']:.2f} "
        f"at home ({with_interval(total, 'estimate')})."
    )


def _causes(parts: dict[str, Row]) -> Iterator[str]:
    total, unfamiliar, mix, tone, residual = (
        parts[name] for name in ("total", "unfamiliar", "disease_mix", "tone_mix", "residual")
    )
    of_tone = "" if tone["estimate"] is None else f"{signed(tone['estimate'])} with the mix of tones, "
    before, after = total["modality_home"], total["modality"]
    switch = f"; the images change from {before} to {after}" if before and after and before != after else ""
    yield (
        f"Of that, {signed(unfamiliar['estimate'])} goes with classes that it never saw "
        f"({total['unfamiliar_share']:.0%} of the images), {signed(mix['estimate'])} with another mix of the familiar "
        f"ones, {of_tone}and {signed(residual['estimate'])} with camera, site{'' if of_tone else ', tone'} and "
        f"everything else{switch}."
    )
    if total["estimate"] < 0:  # a part is called the larger only if it is at the unfavourable end of every interval
        rest = [part for part in (tone, residual) if part["estimate"] is not None]
        if unfamiliar["ci_high"] + mix["ci_high"] < sum(part["ci_low"] for part in rest):
            yield "Most of the loss is associated with disease."
        elif unfamiliar["ci_low"] + mix["ci_low"] > sum(part["ci_high"] for part in rest):
            yield "Most of the loss is not explained by disease."


def as_published(rows: list[Row]) -> tuple[list[str], list[str]]:
    """The paper's Table 2 in words: its scores, and its tone gaps."""
    loss, tone = [], []
    for row in rows:
        encoder, scores = row["encoder"], []
        if row["in_domain"] is not None:
            scores.append(f"{row['in_domain']:.2f} in domain ({row['in_domain_classes']} conditions)")
        if row["shifted"] is not None:
            classes = f"{row['shifted_classes']} classes of {row['shifted_target']}"
            scores.append(f"{row['shifted']:.2f} on {row['shift_population']} ({classes})")
        if scores:
            loss.append(f"{encoder} has a balanced accuracy of {' and '.join(scores)}.")
        if (gap := row["tone_gap"]) is not None:
            tone.append(f"On {row['tone_population']}, the tone gap of {encoder}, best group less worst, is {gap:.2f}.")
    return list(dict.fromkeys(loss)), list(dict.fromkeys(tone))
