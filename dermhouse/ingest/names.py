"""File names as sheets write them, and which files or stored images they mean."""

from collections.abc import Sequence

import polars as pl

from dermhouse.errors import DermhouseError
from dermhouse.ingest.spelling import listing

IMAGE_SUFFIXES = (
    ".jpg",
    ".jpeg",
    ".jpe",
    ".jfif",
    ".png",
    ".webp",
    ".tif",
    ".tiff",
    ".heic",
    ".heif",
    ".avif",
    ".bmp",
    ".gif",
)
# Only these are extensions, since ids such as `2024.03.17` have dots too. Windows hides them, so people double them.
EXTENSION = rf"(?i)(?:\.(?:{'|'.join(suffix[1:] for suffix in IMAGE_SUFFIXES)}))+$"


def portable(name: pl.Expr) -> pl.Expr:
    """A name spelled alike whether Windows, macOS or Linux wrote it."""
    return name.str.normalize("NFC").str.replace_all("\\", "/", literal=True)


def without_extension(name: pl.Expr) -> pl.Expr:
    return name.str.replace(EXTENSION, "")


def last_part(name: pl.Expr) -> pl.Expr:
    return name.str.split("/").list.last()


def extension(name: pl.Expr) -> pl.Expr:
    return name.str.extract(EXTENSION, 0).str.to_lowercase()


def locate(names: pl.Series, candidates: pl.Series, root: str = "") -> pl.DataFrame:
    """Pair each `name` with the `candidate` paths that fit it best, whatever their case and extension.

    A name's folders must be its candidate's last ones, so `p1/IMG_1` never gets `p2/IMG_1`. Only if no name fits that
    way have the files `moved`; then all names lose as few leading folders as it takes for some to fit.
    """
    wanted, offered = _parts(names, "name"), _parts(candidates, "candidate")
    depth = pl.col("parts").list.len()
    pairs = _ending_in(wanted.filter(depth == 1), offered).with_columns(moved=False)
    nested = wanted.filter(depth > 1)
    for dropped in range(nested.select(depth.max()).item() or 0):
        kept = pl.col("parts").list.tail(pl.max_horizontal(depth.cast(pl.Int64) - dropped, 1))
        if (found := _ending_in(nested.with_columns(kept), offered)).height:
            pairs = pl.concat([pairs, found.with_columns(moved=dropped > 0)])
            break
    single = pl.col("name").is_unique()
    name, candidate = portable(pl.col("name")), portable(pl.col("candidate"))
    merit = (
        4
        * (name.str.contains("/") & (without_extension(candidate) == without_extension(portable(pl.lit(root)) + name)))
        + 2 * extension(name).eq(extension(candidate)).fill_null(False)
        + (without_extension(last_part(name)) == without_extension(last_part(candidate)))
    )
    best = pairs.filter(~single).with_columns(merit=merit).filter(pl.col("merit") == pl.col("merit").max().over("name"))
    return pl.concat([pairs.filter(single), best.drop("merit")])


def _parts(names: pl.Series, alias: str) -> pl.DataFrame:
    key = without_extension(portable(pl.col(alias))).str.to_lowercase().str.replace(r"^(\.{0,2}/)+", "")
    return names.drop_nulls().unique().to_frame(alias).with_columns(parts=key.str.split("/"))


def _ending_in(wanted: pl.DataFrame, offered: pl.DataFrame) -> pl.DataFrame:
    """One join for each depth of name, since a join on last parts would pair every `IMG_1` with every other."""
    parts = pl.col("parts")
    found = [pl.DataFrame(schema={"name": pl.String, "candidate": pl.String})]
    for (depth,), names in wanted.group_by(parts.list.len().alias("depth")):
        tails = offered.select("candidate", key=parts.list.tail(depth).list.join("/"))
        found.append(names.select("name", key=parts.list.join("/")).join(tails, on="key").drop("key"))
    return pl.concat(found)


def match_ids(names: Sequence[str], rows: pl.DataFrame) -> pl.DataFrame:
    """The `image_id` of each name's `position`, for names that are ids or file names of `rows`.

    One file may be several rows. Names that match nothing are absent.
    """
    given = (
        pl.Series("name", names, pl.String)
        .to_frame()
        .select(pl.col("name").str.strip_chars().str.normalize("NFC"), position=pl.int_range(pl.len(), dtype=pl.Int64))
    )
    file = pl.coalesce(pl.col("file_name").cast(pl.String), "image_id") if "file_name" in rows else pl.col("image_id")
    pictures = rows.select("image_id", candidate=file)
    matches = given.join(pictures.select("image_id", name="image_id"), on="name")
    if (others := given.join(matches, on="position", how="anti")).height:
        pairs = locate(others["name"], pictures["candidate"])
        if (vague := pairs.filter(pl.col("name").is_duplicated()).sort("name", "candidate")).height:
            name = vague["name"][0]
            raise DermhouseError(
                f"The name '{name}' fits different images: {listing(vague.filter(name=name)['candidate'])}. "
                "Name each image by its image_id, or by its file name with the folder."
            )
        by_file = others.join(pairs, on="name").join(pictures, on="candidate")
        matches = pl.concat([matches, by_file.select(matches.columns)])
    if (twice := matches.filter(pl.col("image_id").is_duplicated()).sort("position")).height:
        image = twice["image_id"][0]
        raise DermhouseError(
            f"The names {listing(twice.filter(image_id=image)['name'])} all mean the image '{image}'. Keep one of them."
        )
    return matches.select("position", "image_id").sort("position", "image_id")
