"""What an analysis takes, and what it gives back."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
import pyarrow as pa

from .features import Codes, Floats, Mask
from .resampling import Estimate


class CannotRun(Exception):
    """The data do not allow this analysis. The message tells the user why."""


@dataclass(frozen=True)
class Sample:
    """A population's images as one encoder sees them, in the protocol's order.

    `rows` has cohort, image_id, group (named within the population), group_id (named across cohorts), the three
    targets as text, tone_group, modality, site and slot, which is the row of `vectors`. Where there are
    predictions already it also has predicted, and either a probe's fold and c, or a model's confidence and
    probabilities.
    """

    rows: pl.DataFrame
    vectors: Floats | None
    """None for a deployed classifier."""
    target: str
    role: str | None = None
    shared: dict[Hashable, Any] = field(default_factory=dict)
    """What `once` has computed, for every sample of these vectors."""

    def __len__(self) -> int:
        return self.rows.height

    def where(self, keep: Mask | pl.Expr) -> Self:
        return replace(self, rows=self.rows.filter(keep))

    def codes(self, *columns: str) -> Codes:
        """Numbers the distinct values of some columns from 0, in sorted order. Unknown is a value too."""
        return self.rows.select(pl.struct(columns).rank("dense") - 1).to_series().to_numpy().astype(np.intp)

    def x(self, rows: Codes | slice = slice(None)) -> Floats:
        """A copy of these rows' vectors."""
        assert self.vectors is not None
        return self.vectors[self.rows["slot"].to_numpy()[rows]]

    def once[T](self, what: Hashable, compute: Callable[[], T]) -> T:
        """Work that other analyses of the same rows would repeat. `what` must name all else that it depends on."""
        key = (what, self.rows["slot"].to_numpy().tobytes())
        if key not in self.shared:
            self.shared[key] = compute()
        return self.shared[key]

    @cached_property
    def classes(self) -> list[str]:
        return self.rows[self.target].unique().sort().to_list()

    @cached_property
    def labels(self) -> Codes:
        return self.codes(self.target)

    @cached_property
    def groups(self) -> Codes:
        return self.codes("group")

    @cached_property
    def hits(self) -> Mask:
        return (self.rows["predicted"] == self.rows[self.target]).to_numpy()

    def units(self, *, by_group: bool) -> Codes:
        """What is taken to be independent: groups, or else images."""
        return self.groups if by_group else np.arange(len(self))

    def class_sizes(self) -> pl.DataFrame:
        return self.rows.group_by(pl.col(self.target).alias("class")).agg(
            n_images=pl.len().cast(pl.Int32), n_groups=pl.col("group").n_unique().cast(pl.Int32)
        )

    def in_common_class(self, smallest: int, *, by_group: bool) -> Mask:
        size = pl.col("group").n_unique() if by_group else pl.len()
        return self.rows.select(size.over(self.target) >= smallest).to_series().to_numpy()

    def require_classes(self, scored: Mask, smallest: int, *, by_group: bool) -> None:
        if len(self.classes) == 1:
            raise CannotRun(f"only one class: every {self.target} is {self.classes[0]!r}")
        if (found := len(np.unique(self.labels[scored]))) < 2:
            unit = "groups" if by_group else "images"
            raise CannotRun(f"too few {unit}: two classes need {smallest} each, and {found} of {len(self.classes)} do")


@dataclass
class Outcome:
    estimates: list[Estimate] = field(default_factory=list)
    facts: dict[str, pa.Table] = field(default_factory=dict)
    """Rows for the relations of these names, less their key columns."""
    note: str | None = None
    """Why the analysis, or a part of it, could not run."""
