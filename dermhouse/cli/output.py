"""What each command says. Results go to standard output, and warnings to standard error."""

import shutil
import sys
import textwrap
from collections.abc import Iterable, Sequence

from dermhouse.commands.analyzing import Analyzed
from dermhouse.commands.auditing import Audited, Step
from dermhouse.commands.embedding import Embedded
from dermhouse.commands.importing import Imported
from dermhouse.commands.ingesting import Ingested
from dermhouse.commands.querying import Status

from .tables import printable, show

EXAMPLES = 5


def count(n: int, noun: str, plural: str | None = None) -> str:
    return f"{n:,} {noun if n == 1 else plural or noun + 's'}"


def warn(notes: Iterable[str]) -> None:
    sys.stdout.flush()
    for note in notes:
        print(f"  {printable(note)}", file=sys.stderr)


def _left_out(reasons: Sequence[str]) -> None:
    if reasons:
        heading = f'{count(len(reasons), "problem")}, listed by `dermhouse sql "FROM problems"`:'
        warn([heading, *(f"  {reason}" for reason in reasons[:EXAMPLES]), *["  …"] * (len(reasons) > EXAMPLES)])


def step(done: Step) -> None:
    match done:
        case Ingested():
            changes = [f"{n:,} {verb}" for verb in ("added", "updated", "deleted") if (n := getattr(done, verb))]
            print(
                f"{done.cohort}: {count(done.n_images, 'image')}, {done.n_files:,} with a file "
                f"({', '.join(changes) or 'nothing new'})."
            )
            print(printable("  Columns: " + ", ".join(f"{field} ← {column}" for field, column in done.mapping.items())))
            warn(done.notes)
            if done.unknown_labels:
                warn(
                    [
                        f"The vocabulary does not know {count(len(done.unknown_labels), 'label')}, such as "
                        f"{', '.join(done.unknown_labels[:3])}: see `dermhouse vocabulary --unknown`."
                    ]
                )
            _left_out(done.problems)
        case Embedded():
            for encoder, n in done.new.items():
                print(
                    f"{encoder}: embedded {count(n, 'image')}{f' in {done.seconds:.1f} s' if n else ', nothing new'}."
                )
            if not done.new:
                print("Nothing to embed: the warehouse's vectors were all imported.")
            _left_out(done.unreadable)
        case Analyzed():
            print(f"{done.protocol}: {count(done.computed, 'analysis', 'analyses')} run, {done.current:,} up to date.")
            warn(done.notes)


def imported(done: Imported, what: str) -> None:
    print(f"{done.encoder}: imported {what} for {count(done.n_images, 'image')} of {done.cohort}.")
    _left_out([f"no image has the id {name}" for name in done.unmatched])
    warn(done.notes)


def audited(done: Audited) -> None:
    width = min(shutil.get_terminal_size().columns, 110) if sys.stdout.isatty() else sys.maxsize
    print(f"Report: {done.report}\n\nFinding")
    for sentence in done.finding.sentences:
        print(
            textwrap.fill(
                printable(sentence), width, initial_indent="• ", subsequent_indent="  ", break_on_hyphens=False
            )
        )


def status(state: Status) -> None:
    show(
        ["cohort", "role", "images", "files", "labelled", "groups", "problems"],
        [
            (
                c.cohort + " (synthetic)" * c.synthetic,
                c.role or "",
                c.n_images,
                c.n_files,
                c.n_labelled,
                c.n_groups,
                c.n_problems,
            )
            for c in state.cohorts
        ],
    )
    if not state.encoders:
        print("\nNo vectors yet. Run `dermhouse embed`.")
        return
    print()
    show(
        ["encoder", "kind", "width", "images", "to embed"],
        [(e.encoder, e.kind, e.width or "", e.n_images, e.n_missing) for e in state.encoders],
    )
    print()
    if any(encoder.n_missing for encoder in state.encoders):
        print("Some images have no vector. Run `dermhouse embed`.")
    for each in state.analyses:
        due = [f"{n:,} {word}" for word, n in (("stale", each.stale), ("not yet run", each.missing)) if n]
        advice = f"{' and '.join(due)}: run `dermhouse analyze --protocol {each.protocol}`" if due else "up to date"
        print(f"{each.protocol}: {count(each.done, 'result')}, {each.skipped:,} that could not run; {advice}.")
