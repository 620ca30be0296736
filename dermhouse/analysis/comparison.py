"""Two encoders on the same images and the same resamples."""

from dataclasses import replace

from .probes import out_of_fold, scorable, score
from .protocol import Protocol
from .resampling import Estimate
from .sample import CannotRun, Outcome, Sample

IDS = ["cohort", "image_id"]


def comparison(protocol: Protocol, a: Sample, b: Sample) -> Outcome:
    """The first's balanced accuracy less the second's. A probe that saw other images is refitted."""
    shared = a.rows.select(*IDS, "group").join(b.rows.select(IDS), on=IDS, how="semi", maintain_order="left")
    if shared.is_empty():
        raise CannotRun("the two encoders have no scored image in common")

    def scored(sample: Sample) -> Estimate:
        rows = shared.join(sample.rows.drop("group"), on=IDS, maintain_order="left")
        common = scorable(replace(sample, rows=rows), protocol)
        if len(common) < len(sample) and sample.vectors is not None:
            common, _ = out_of_fold(common, protocol)
        return score("comparison", common, protocol)._replace(context={"n_images": len(common)})

    first, second = scored(a), scored(b)
    inflation = max(first.inflation, second.inflation)
    # Two encoders that happen to agree on every image are not thereby known to be equal.
    small = 1 / shared["group"].n_unique() ** 2
    return Outcome([first._replace(draws=first.draws - second.draws, inflation=inflation, extra_variance=small)])
