"""The main job, from folders to a finding."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from os import PathLike as OsPath
from pathlib import Path

from dermhouse.errors import DermhouseError
lazy from dermhouse.analysis.protocol import protocol_named
lazy from dermhouse.demo import draw_cohorts
lazy from dermhouse.embed import registry
lazy from dermhouse.report.finding import Finding, find
lazy from dermhouse.report.stamp import bears, stamp_of
lazy from dermhouse.warehouse import store
lazy from dermhouse.warehouse.folder import column

from .analyzing import Analyzed, Analyzing
from .base import Names, PathLike, as_list
from .embedding import Embedded, Embedding
from .ingesting import Ingested, Ingesting
from .querying import Querying
from .reporting import Reporting

type Step = Ingested | Embedded | Analyzed


@dataclass(frozen=True)
class Audited:
    ingested: list[Ingested]
    embedded: Embedded
    analyzed: Analyzed
    finding: Finding
    report: Path


class Auditing(Ingesting, Embedding, Analyzing, Querying, Reporting):
    def audit(
        self,
        paths: PathLike | Iterable[PathLike],
        *,
        encoders: Names = (),
        cohort: str | None = None,
        images: PathLike | None = None,
        mapping: Mapping[str, str] = frozendict(),
        replace: bool = False,
        precision: str = "auto",
        device: str = "auto",
        weights: PathLike | None = None,
        protocol: str = "strict",
        source: Names = (),
        shift: Names = (),
        tone: Names = (),
        cluster: str | None = None,
        output: PathLike | None = None,
        thumbnails: bool = False,
        on_step: Callable[[Step], object] = lambda step: None,
    ) -> Audited:
        """Ingest, embed, analyse and report, doing only what is new. `on_step` hears each result as it comes."""
        sources = [paths] if isinstance(paths, str | OsPath) else list(paths)
        if len(sources) > 1 and (cohort or mapping):
            raise DermhouseError(
                "--as and --map describe one cohort. Ingest it on its own first, then audit without them."
            )
        protocol_named(protocol)
        to_embed, report = self._to_embed(as_list(encoders)), self._report_path(output)

        def heard[S: Step](step: S) -> S:
            on_step(step)
            return step

        with self._in_one_session() as steps:
            ingested = [
                heard(steps.ingest(path, cohort=cohort, images=images, mapping=mapping, replace=replace))
                for path in sources
            ]
            embedded = Embedded({})
            if to_embed or not encoders:
                embedded = heard(
                    steps.embed(to_embed, precision=precision, device=device, weights=weights, cluster=cluster)
                )
            analyzed = steps.analyze(
                protocol=protocol, encoders=encoders, source=source, shift=shift, tone=tone, cluster=cluster
            )
        with store.reading(self._folder) as db:
            finding, stamp = find(db, protocol), stamp_of(db, protocol, thumbnails=thumbnails)
        heard(dataclasses.replace(analyzed, notes=[note for note in analyzed.notes if note not in finding.cautions]))
        if not bears(report, stamp):
            self.report(report, protocol=protocol, thumbnails=thumbnails)
        return Audited(ingested, embedded, analyzed, finding, report)

    def demo(
        self,
        *,
        encoders: Names = (),
        protocol: str = "strict",
        device: str = "auto",
        output: PathLike | None = None,
        thumbnails: bool = False,
        on_step: Callable[[Step], object] = lambda step: None,
    ) -> Audited:
        """Audit drawn cohorts with planted effects. They are written into the warehouse's folder."""
        if self._folder.catalog.exists():
            with store.reading(self._folder) as db:
                if real := column(db, "SELECT cohort FROM cohorts WHERE NOT synthetic"):
                    raise DermhouseError(
                        f"{self.path} holds real cohorts ({', '.join(real)}), which drawn ones must not mix with. "
                        "Run `dermhouse -w demo-warehouse demo`."
                    )
        paths = draw_cohorts(self._folder.demo)
        return self.audit(
            paths,
            encoders=encoders,
            protocol=protocol,
            device=device,
            output=output,
            thumbnails=thumbnails,
            on_step=on_step,
        )

    def finding(self, *, protocol: str = "strict") -> Finding:
        """What the current results show, in plain sentences."""
        with store.reading(self._folder) as db:
            return find(db, protocol_named(protocol).name)

    def _to_embed(self, names: list[str]) -> list[str]:
        """Those that were not imported. A misspelt name is refused here, before any long work."""
        stored = self._stored_encoders() if names else {}
        for name in set(names) - stored.keys():
            registry.check_name(name)
        return [name for name in names if name not in stored or stored[name].kind == "computed"]
