"""Which encoder is better, if the intervals allow saying so."""

from collections.abc import Iterator

from .rows import Row, finest, populations, surviving, where, with_interval


def about_encoders(probes: list[Row], comparisons: list[Row]) -> Iterator[str]:
    """On each population's finest target. The source is spoken of only if there is nothing else."""
    names = populations(comparisons)
    spoken = {
        name: finest(where(comparisons, population=name)) for name in names if name != "source" or len(names) == 1
    }
    real = surviving([pair for pairs in spoken.values() for pair in pairs])
    for population, pairs in spoken.items():
        target = pairs[0]["target"]
        margins: dict[str, dict[str, float]] = {pair[side]: {} for pair in pairs for side in ("encoder_a", "encoder_b")}
        for pair in where(real, population=population):
            winner, loser = (pair["encoder_a"], pair["encoder_b"])[:: 1 if pair["difference"] > 0 else -1]
            margins[winner][loser] = abs(pair["difference"])
        scores = {
            row["encoder"]: row["balanced_accuracy"] for row in where(probes, population=population, target=target)
        }
        best = max(margins, key=lambda name: (len(margins[name]), scores.get(name, 0)))
        if margins[best]:
            wins = ", ".join(f"{name} (by {margin:.2f})" for name, margin in margins[best].items())
            level = sorted(margins.keys() - margins[best].keys() - {best})
            rest = f" It cannot be told from {', '.join(level)}." if level else ""
            yield f"On {population}, {best} has a higher balanced accuracy on {target} than {wins}.{rest}"
        else:
            size = f" ({pairs[0]['encoder_a']} less {pairs[0]['encoder_b']}: {with_interval(pairs[0], 'difference')})"
            yield f"On {population}, no encoder is shown to be better at {target}{size if len(pairs) == 1 else ''}."
