"""Verifying a warehouse, and erasing from it."""

from dataclasses import dataclass

from dermhouse.errors import DermhouseError
lazy from dermhouse.warehouse import erasure, integrity, populations, store, vectors
lazy from dermhouse.warehouse.folder import column
lazy from dermhouse.warehouse.writer import Writer

from .base import Commands, require_known
from .ingesting import settle_rows


@dataclass(frozen=True)
class Checked:
    n_files: int
    faults: list[str]
    """Each thing that is wrong, and how to mend it."""
    repaired: int = 0


@dataclass(frozen=True)
class Removed:
    n_images: int
    notes: list[str]


class Maintaining(Commands):
    def check(self, *, repair: bool = False) -> Checked:
        """Verify every file and relation. With `repair`, forget damaged files, so that they are made again."""
        with store.committed(self._folder) as db:  # a moved warehouse cannot be opened while a file is missing
            n_files, damage = len(column(db, "FROM _files")), integrity.damage(db, self._folder)
        if damage and not repair:
            return Checked(n_files, damage)
        if repair:
            with store.writing(self._folder, repair=True) as writer:
                n_files = len(column(writer.db, "FROM _files"))
        with store.reading(self._folder) as db:
            return Checked(n_files, list(integrity.faults(db)), len(damage))

    def remove(
        self,
        *,
        cohort: str | None = None,
        encoder: str | None = None,
        patient: str | None = None,
        population: str | None = None,
    ) -> Removed:
        """Erase a cohort, an encoder, a named population, or one patient (of `cohort`, if several have that id)."""
        if sum(name is not None for name in (cohort if patient is None else patient, encoder, population)) != 1:
            raise DermhouseError(
                "Name one thing to remove: a cohort (-c), an encoder (-e), a --patient or a --population."
            )
        with self._writing() as writer:
            removed = Removed(0, [])
            if cohort is not None:
                require_known("cohort", cohort, column(writer.db, "SELECT cohort FROM cohorts"))
            if patient is not None:
                removed = _remove_patient(writer, patient, cohort)
            elif cohort is not None:
                removed = Removed(erasure.remove_cohort(writer, cohort), [])
            elif encoder is not None:
                require_known("encoder", encoder, vectors.encoders(writer.db))
                erasure.remove_encoder(writer, encoder)
            elif population is not None:
                named = [name for name, role in populations.roles(writer.db).items() if role == "named"]
                require_known("named population", population, named)
                erasure.remove_population(writer, population)
            erasure.drop_orphans(writer)
            settle_rows(writer, erase=True)
        return removed


def _remove_patient(writer: Writer, patient: str, cohort: str | None) -> Removed:
    homes = [home for home in erasure.cohorts_with(writer, patient) if cohort in (None, home)]
    if not homes:
        raise DermhouseError(
            f"No image{f' of {cohort}' if cohort else ''} has the patient_id {patient!r}. Nothing was removed."
        )
    if len(homes) > 1:
        raise DermhouseError(
            f"{' and '.join(homes)} each have a patient {patient!r}, who may be different people. Say which with -c."
        )
    n_images, traces = erasure.remove_patient(writer, homes[0], patient)
    notes = ["Remove the patient from the cohort's own table and folder too, or the next ingest brings them back."]
    notes += [f"Deleted {count:,} of their rows from your table {name}." for name, count in traces.cleaned]
    notes += [f"Your {name} still holds the text {patient!r}. Check whether it means them." for name in traces.mentions]
    notes += [
        f"{other} still holds {count:,} of the same pictures under its own ids." for other, count in traces.copies
    ]
    notes += [f"{name} was trained on their images. Remove it and train it again." for name in traces.trained]
    return Removed(n_images, notes)
