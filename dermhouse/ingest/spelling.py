"""When two pieces of text are the same word, and how messages quote them."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

# What people and programs write in a cell to say that they have no value for it.
UNKNOWN_WORDS = (
    *("unknown", "unk", "n/a", "n.a.", "na", "#n/a", "<na>", "nan", "null", "none", "missing", "tbd", "pending"),
    *("not known", "not recorded", "not available", "not applicable", "not specified", "unspecified"),
    *("none identified", "prefer not to say", "unlabelled", "unlabeled", "?", "??", "-", "--", "–", "—", "."),
)
_IGNORED = re.compile(r"[\s_\-\u2010-\u2015'\u2019\u0300-\u036f\u200b\ufeff]")


@lru_cache(maxsize=4096)
def fold(text: str) -> str:
    """Text without its case, accents, apostrophes, spaces, hyphens, underscores and closing full stop."""
    return _IGNORED.sub("", unicodedata.normalize("NFKD", text).casefold()).rstrip(".")


_UNKNOWN = frozenset(map(fold, UNKNOWN_WORDS))


def is_unknown(text: str) -> bool:
    return fold(text) in _UNKNOWN


def shared_spellings(texts: Iterable[str]) -> dict[str, str]:
    """Each text's spelling among those that fold alike: the first in sorted order, whatever order they came in."""
    tidy = {text: " ".join(text.split()) for text in texts}
    chosen = {fold(spelling): spelling for spelling in sorted(tidy.values(), reverse=True)}
    return {text: chosen[fold(text)] for text in tidy}


def listing(items: Iterable[object], limit: int = 5) -> str:
    """The first few items for a message, text in quotes, with a count of the rest."""
    items = list(items)
    shown = ", ".join(str(item) if isinstance(item, int) else f"'{item}'" for item in items[:limit])
    return shown + (f" and {len(items) - limit:,} more" if len(items) > limit else "")
