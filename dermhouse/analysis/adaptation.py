"""What other ways of fitting would score on the probe's own folds."""

from collections.abc import Iterator

import numpy as np

from .features import Codes, Floats, Scaler
from .logistic import Descent, Linear, balanced_weights
from .probes import TUNING_TOLERANCE, Fitter, Probe, out_of_fold, scorable, score
from .protocol import Protocol
from .resampling import Bootstrap, Estimate, ratio
from .sample import Outcome, Sample
from .splits import TRAIN, assign_folds


def raw(protocol: Protocol, sample: Sample) -> Outcome:
    """The probe without standardisation."""
    tested, _ = out_of_fold(scorable(sample, protocol), protocol, standardise=False)
    return Outcome([score("raw", tested, protocol)])


class FewShots:
    """Probes fitted to a few units of each class among some rows, all of which, unlabelled, set the standardisation.

    So few labels cannot choose their own regularisation, and borrowing the full probe's choice would use labels that
    the clinic lacks. Unless the protocol fixes it, C is 10 / width.
    """

    def __init__(self, fitter: Fitter, rows: Codes, protocol: Protocol) -> None:
        sample = fitter.sample
        self.fitter, self.protocol = fitter, protocol
        self.x = sample.x(rows)
        self.scaler = Scaler.fit_in_place(self.x)
        self.known, self.labels = np.unique(sample.labels[rows], return_inverse=True)
        self.units = sample.units(by_group=protocol.by_group)[rows]
        self.members = [np.flatnonzero(self.labels == label) for label in range(len(self.known))]

    def fit(self, shots: int, *, seed: int) -> Probe:
        """A class with fewer units than `shots` gives all that it has."""
        rows = np.concatenate(list(self._draw(shots, np.random.default_rng(seed))))
        x, labels, c = self.x[rows], self.labels[rows], self.protocol.c or 10 / self.x.shape[1]
        descent = Descent(x, labels, balanced_weights(labels), c=c, start=Linear.zeros(len(self.known), x.shape[1]))
        linear = descent.stop_as_scikit_learn() if self.protocol.c else None
        return Probe(self.scaler, linear or self.fitter.converge(descent, TUNING_TOLERANCE), self.known, c)

    def _draw(self, shots: int, rng: np.random.Generator) -> Iterator[Codes]:
        for members in self.members:
            pool = np.unique(self.units[members])
            yield members[np.isin(self.units[members], rng.choice(pool, min(shots, len(pool)), replace=False))]


def few_shot(protocol: Protocol, sample: Sample) -> Outcome:
    sample = scorable(sample, protocol)
    folds = assign_folds(sample.labels, sample.groups, protocol)
    largest = int(sample.class_sizes()["n_groups" if protocol.by_group else "n_images"].to_numpy().max())
    fitter, hits = Fitter(sample), {shots: np.zeros(len(sample)) for shots in protocol.shots if shots <= largest}
    for fold in range(protocol.folds or 1):
        test, learner = np.flatnonzero(folds == fold), FewShots(fitter, np.flatnonzero(folds != fold), protocol)
        x = learner.scaler(sample.x(test))
        for shots, shares in hits.items():
            for draw in range(protocol.shot_draws):
                linear = learner.fit(shots, seed=fold * protocol.shot_draws + draw).linear
                right = learner.known[linear.probabilities(x).argmax(axis=1)] == sample.labels[test]
                shares[test] += right / protocol.shot_draws

    keep = folds != TRAIN
    tested = sample.where(keep)
    bootstrap = Bootstrap(tested.units(by_group=protocol.by_group), draws=protocol.draws)
    return Outcome(
        [
            Estimate(
                "few_shot",
                bootstrap.balanced_accuracy(tested.labels, shares[keep]),
                subject=str(shots),
                extra_variance=_variance_of_drawing(tested.labels, shares[keep], folds[keep]),
            )
            for shots, shares in hits.items()
        ]
    )


def _variance_of_drawing(labels: Codes, hits: Floats, folds: Codes) -> float:
    """Which groups were drawn matters more than which were tested, and only the spread between folds shows it.

    The variance of the folds' mean is doubled, which is (t / z)² at four degrees of freedom.
    """
    scores = []
    for fold in np.unique(folds):
        sizes = np.bincount(labels[folds == fold]).astype(float)
        scores.append(ratio(np.bincount(labels[folds == fold], hits[folds == fold]), sizes)[sizes > 0].mean())
    return 2 * float(np.var(scores, ddof=1)) / len(scores) if len(scores) > 1 else 0
