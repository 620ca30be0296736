"""The two protocols, as settings of one set of functions."""

from dataclasses import dataclass

from dermhouse.errors import DermhouseError

SEED = 42
TARGETS = ("condition", "category", "malignant")


@dataclass(frozen=True)
class Protocol:
    name: str
    by_group: bool
    """Whether groups, not images, are what is counted, resampled, drawn as shots and kept out of neighbours."""
    folds: int | None
    """None for a single 70/30 split."""
    c: float | None
    """Inverse regularisation, or None to choose it inside each training fold."""
    refit_inflation: float
    """What a bootstrap variance is multiplied by, since resampling predictions ignores refitting."""
    purity_draws: int
    shots: tuple[int, ...]
    shot_draws: int
    draws: int = 1000
    revision: int = 1
    """Raised with any change of method, so that stored results are computed again."""

    def smallest_class(self, analysis: str, target: str, role: str | None) -> int:
        """How many groups (or images) a class needs to be scored."""
        if self.by_group:
            return 10
        if analysis == "purity":
            return 50 if target == "category" else 15 if role == "tone" else 20
        return 10 if target == "condition" else 1


STRICT = Protocol(
    "strict",
    by_group=True,
    folds=5,
    c=None,
    refit_inflation=2,
    purity_draws=1000,
    shots=(1, 5, 10, 20, 50),
    shot_draws=1,
)
PAPER = Protocol(
    "paper", by_group=False, folds=None, c=1, refit_inflation=1, purity_draws=500, shots=(10,), shot_draws=5
)


def protocol_named(name: str) -> Protocol:
    for protocol in (STRICT, PAPER):
        if protocol.name == name:
            return protocol
    raise DermhouseError(f"There is no protocol {name!r}. Choose strict or paper.")
