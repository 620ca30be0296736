"""The page's figures, in the order in which a clinician asks."""

from dermhouse.report.parts import Section
from dermhouse.report.reader import Reader

from . import adaptation, causes, cohorts, confusions, maps, provenance, purity, scores, tone


def sections(reader: Reader, *, thumbnails: bool) -> list[Section]:
    return [
        Section(
            "performance",
            "How well it works",
            [causes.transfer(reader), scores.probes(reader), scores.table_2(reader), scores.comparisons(reader)],
        ),
        Section(
            "skin-tone",
            "Skin tone",
            [tone.gaps(reader), tone.cancers(reader), causes.decomposition(reader), tone.subgroups(reader)],
        ),
        Section("mistakes", "Mistakes", [confusions.confusions(reader, thumbnails=thumbnails)]),
        Section("labels", "What labelling would buy", [adaptation.few_shot(reader), adaptation.table_3(reader)]),
        Section(
            "encoder-view",
            "How the encoders see the images",
            [purity.lift(reader), purity.lift_and_probe(reader), maps.maps(reader)],
        ),
        Section("who", "Who is in the data", [cohorts.cohorts(reader), cohorts.makeup(reader)]),
        Section(
            "checks",
            "What could mislead",
            [cohorts.leakage(reader), cohorts.pretraining(reader), cohorts.left_out(reader), scores.unscored(reader)],
        ),
        Section("provenance", "How this was made", [provenance.encoders(reader)]),
    ]
