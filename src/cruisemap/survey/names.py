"""Compare the names that people type."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

SEPARATOR = "|"  # between the parts of a sample's id


def tidy(text: str) -> str:
    """Any run of spaces, no-break spaces or line breaks becomes one space."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\0", "").replace("\ufeff", "").split())


def fold(name: str) -> str:
    """What two spellings of one column share."""
    return tidy(name).casefold()


def near_duplicates(names: Iterable[str]) -> list[list[str]]:
    """Names that differ only in letter case, accents, spaces or punctuation."""
    alike = defaultdict(list)
    for name in names:
        alike[re.sub(r"[\W_]+", "", unicodedata.normalize("NFKD", name).casefold())].append(name)
    return [group for group in alike.values() if len(group) > 1]
