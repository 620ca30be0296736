"""Which analyses there are to run, and what each of them reads."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from .protocol import PAPER, TARGETS, Protocol

MODEL_PREFIX = "model:"
"""Marks a deployed classifier, which has answers in place of vectors."""

PAPER_ANALYSES = {
    "source": [("probe", "condition"), ("purity", "condition")],
    "shift": [
        ("probe", "condition"),
        ("probe", "category"),
        ("purity", "condition"),
        ("purity", "category"),
        ("raw", "category"),
        ("few_shot", "category"),
    ],
    "tone": [("probe", "malignant"), ("tone", "malignant"), ("purity", "condition")],
}


class Job(NamedTuple):
    protocol: str
    encoder: str
    population: str
    target: str
    analysis: str
    other: str = ""
    """The population trained on, for a transfer; the second encoder, for a comparison."""

    @property
    def inputs(self) -> list[tuple[str, str]]:
        """The encoder and population of each sample that the job takes."""
        own = (self.encoder, self.population)
        match self.analysis:
            case "transfer":
                return [own, (self.encoder, self.other)]
            case "comparison":
                return [own, (self.other, self.population)]
        return [own]

    @property
    def probes(self) -> list[Job]:
        """The probes whose predictions it builds on: one for each of the last of its inputs."""
        count = {"tone": 1, "transfer": 1, "lora": 1, "comparison": 2}.get(self.analysis, 0)
        inputs = self.inputs
        return [Job(self.protocol, *pair, self.target, "probe") for pair in inputs[len(inputs) - count :]]

    @property
    def facets(self) -> tuple[str, ...]:
        """What its result depends on: see `_digests.sql`."""
        extra = {"tone": ("tone",), "transfer": ("tone", "links")}.get(self.analysis, ())
        return ("fit", *extra, *(("order",) if self.protocol == PAPER.name else ()))


def plan(protocol: Protocol, encoders: Mapping[str, Sequence[str]], roles: Mapping[str, str | None]) -> list[Job]:
    """Every job, given the targets that each encoder can be scored on and the role of each population."""
    return [
        Job(protocol.name, encoder, population, target, analysis, other)
        for population, role in roles.items()
        for encoder, target, analysis, other in (
            _paper_jobs(encoders, role) if protocol == PAPER else _strict_jobs(encoders, population, roles)
        )
    ]


def _paper_jobs(encoders: Mapping[str, Sequence[str]], role: str | None) -> Iterator[tuple[str, str, str, str]]:
    analyses = PAPER_ANALYSES.get(role or "") or dict.fromkeys(PAPER_ANALYSES["shift"] + PAPER_ANALYSES["tone"])
    for encoder in encoders:
        if not encoder.startswith(MODEL_PREFIX):
            yield from ((encoder, target, analysis, "") for analysis, target in analyses)


def _strict_jobs(
    encoders: Mapping[str, Sequence[str]], population: str, roles: Mapping[str, str | None]
) -> Iterator[tuple[str, str, str, str]]:
    homes = [home for home, role in roles.items() if home != population and role != "named"]
    for target in TARGETS:
        able = sorted(encoder for encoder, targets in encoders.items() if target in targets)
        for encoder in able:
            yield from ((encoder, target, analysis, "") for analysis in ("probe", "tone"))
            if not encoder.startswith(MODEL_PREFIX):
                yield from ((encoder, target, analysis, "") for analysis in ("purity", "few_shot"))
                yield from ((encoder, target, "transfer", home) for home in homes)
        yield from ((a, target, "comparison", b) for a, b in combinations(able, 2))
