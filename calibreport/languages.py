"""Which catalogues hold the words of a locale such as es or pt_BR."""

from pathlib import Path

from calibreport.resources import LOCALES

# The messages in the source are in this language, so it needs no catalogue.
SOURCE_LANGUAGE = "en"


def catalogues_of(locale: str) -> list[Path]:
    """The locale's own, then its language's. What neither holds stays in English."""
    parts = locale.split("_")
    names = ["_".join(parts[:length]) for length in range(len(parts), 0, -1)]
    paths = [LOCALES / f"{name}.po" for name in names]
    return [path for path in paths if path.is_file()]


def has_words(locale: str) -> bool:
    return locale.partition("_")[0] == SOURCE_LANGUAGE or bool(catalogues_of(locale))
