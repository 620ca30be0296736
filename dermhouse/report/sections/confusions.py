"""The commonest mistakes, with photographs if they were asked for."""

from collections.abc import Iterator

from dermhouse.report.charts.forest import Line, forest
from dermhouse.report.finding.rows import Row
from dermhouse.report.parts import Figure, Gallery, split, table
from dermhouse.report.reader import Reader, not_drawn
from dermhouse.report.thumbnails import thumbnail
from dermhouse.report.wording import THIN, class_name, count, estimate


def _mistake(row: Row) -> str:
    return f"{class_name(row['target'], row['actual'])} taken for {class_name(row['target'], row['taken_for'])}"


def _key(row: Row) -> tuple[str, ...]:
    return tuple(row[name] for name in ("population", "target", "encoder", "actual", "taken_for"))


def confusions(reader: Reader, *, thumbnails: bool) -> Figure:
    rows = reader.rows("confusions")
    drawn = reader.leading(rows)

    def size(row: Row) -> str:
        groups = reader.groups(row["population"], row["n_groups"])
        return f"{row['n_mistaken']:,} of {count(row['n_images'], 'image')}; {row['n_groups_mistaken']:,} of {groups}"

    def heading(row: Row) -> str:
        return f"{reader.task(row)} · {row['encoder']}"

    def line(row: Row) -> Line:
        return Line(_mistake(row), row, "share", size(row), None, thin=row["thin"])

    panels = split(drawn, heading)
    galleries = list(_galleries(reader, panels)) if thumbnails else []
    unseen = ["No photograph of these mistakes could be read."] * bool(thumbnails and rows and not galleries)
    return Figure(
        "confusions",
        "What is most often taken for what",
        "These are each classifier's five most frequent mistakes, and each dot is the share of the true disease's "
        f"images that got the wrong name. A hollow dot and {THIN} mean that the disease has under 20 cases.",
        reader.sql("confusions"),
        table(rows, {"Mistake": _mistake, "Share": lambda row: estimate(row, "share"), "Cases": size}, heading),
        [
            forest([line(row) for row in own], title, "", "Share of the true disease's images", (0, 1))
            for title, own in panels.items()
        ],
        notes=not_drawn(rows, drawn) + unseen + reader.why_absent("probe", rows, "no mistake is on record"),
        galleries=galleries,
    )


def _galleries(reader: Reader, panels: dict[str, list[Row]]) -> Iterator[Gallery]:
    files = split(reader.rows("mistaken_photographs"), _key)
    for heading, mistakes in panels.items():
        photographs = {
            _mistake(row): uris
            for row in mistakes
            if (uris := [uri for file in files.get(_key(row), []) if (uri := thumbnail(file["path"], file["sha256"]))])
        }
        if photographs:
            yield Gallery(heading, photographs)
