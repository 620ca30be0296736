"""What is lost on a new cohort, and to what."""

from collections.abc import Iterator

from .rows import Row, finest, populations, signed, surviving, where, with_interval


def about_loss(probes: list[Row], transfers: list[Row], public: list[str]) -> Iterator[str]:
    """Home is the source or, without one, the largest public dataset, or else the largest population."""
    sizes = {row["population"]: row["n_images"] for row in sorted(probes, key=lambda row: row["n_images"])}
    homes = sorted({row["trained_on"] for row in transfers})
    home = max(homes, key=lambda name: (name == "source", name in public, sizes.get(name, 0)), default=None)
    transfers = where(transfers, trained_on=home)
    real = surviving(where(transfers, component="total"))
    for population in populations([*probes, *transfers]):
        sentences: list[str] = []
        if totals := finest(where(transfers, population=population, component="total")):
            best = max(totals, key=lambda row: row["accuracy"])
            parts = where(transfers, population=population, target=best["target"], encoder=best["encoder"])
            sentences += _transfer({row["component"]: row for row in parts}, len(totals), is_real=best in real)
        scores = where(probes, population=population)
        if (population != "source" or home != "source") and (
            refits := finest([row for row in scores if row["n_train"] is not None])
        ):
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


def _transfer(parts: dict[str, Row], n_encoders: int, *, is_real: bool) -> Iterator[str]:
    total = parts["total"]
    yield f"On {total['population']}, {_verdict(total) if is_real else 'no change in accuracy is shown'}."
    best = f" (the highest there of {n_encoders} encoders)" if n_encoders > 1 else ""
    yield (
        f"A {total['target']} probe fitted on {total['trained_on']} with {total['encoder']}{best} has an accuracy of "
        f"{total['accuracy']:.2f}, against {total['accuracy_home']:.2f} at home ({with_interval(total, 'estimate')})."
    )
    if not is_real:
        return
    causes = {
        "unfamiliar": f"classes that it never saw ({total['unfamiliar_share']:.0%} of the images)",
        "disease_mix": "another mix of familiar diseases",
        "tone_mix": "another mix of tones",
        "residual": f"camera, site{', tone' * (parts['tone_mix']['estimate'] is None)} and everything else",
    }
    sizes = {name: parts[name]["estimate"] or 0 for name in causes}
    shown = [name for name in causes if abs(sizes[name]) >= 0.005 or name == "residual"]
    shares = [f"{signed(sizes[name])} with {causes[name]}" for name in shown]
    before, after = total["modality_home"], total["modality"]
    switch = f"; the images change from {before} to {after}" if before and after and before != after else ""
    if before and not after:
        switch = f"; it was fitted on {before} images, and the modality here is not recorded"
    yield f"The change goes {', '.join(shares)}{switch}."


def _verdict(total: Row) -> str:
    if total["estimate"] > 0:
        return "accuracy is higher than at home"
    verdicts = {
        "disease": "most of the loss is associated with disease",
        "rest": "most of the loss is not explained by disease",
        None: "neither disease nor the rest is shown to be the larger part",
    }
    return f"accuracy falls, and {verdicts[total['larger_loss']]}"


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
