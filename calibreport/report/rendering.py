"""The Jinja environment that every template of ours runs in."""

from pathlib import Path

from jinja2 import (
    BaseLoader,
    ChoiceLoader,
    Environment,
    FileSystemLoader,
    PrefixLoader,
    StrictUndefined,
)

from calibreport.resources import TEMPLATES
from calibreport.wording import Wording

_NUMBER_FILTERS = (
    "count",
    "decimal",
    "decimal_range",
    "percent",
    "percent_range",
    "stated_percent",
    "threshold",
)
_WORD_FILTERS = ("day", "month", "period", "segment_value", "severity", "verdict")


def template_loader(own: str | None) -> BaseLoader:
    """The user's folder of templates first, if any. The built-in ones can always be reached as "calibreport/..."."""
    built_in = FileSystemLoader(TEMPLATES)
    overrides = [FileSystemLoader(own)] if own and Path(own).is_dir() else []
    return ChoiceLoader([*overrides, built_in, PrefixLoader({"calibreport": built_in})])


def environment(words: Wording, own: str | None = None) -> Environment:
    jinja = Environment(
        loader=template_loader(own),
        autoescape=lambda name: not str(name).endswith(".md.j2"),
        undefined=StrictUndefined,
        lstrip_blocks=True,
        optimized=False,  # Each template renders once, so optimising costs more than it saves.
    )
    jinja.globals |= {"_": words, "ngettext": words.ngettext, "lang": words.lang}
    jinja.filters |= {name: getattr(words, name) for name in (*_NUMBER_FILTERS, *_WORD_FILTERS)}
    jinja.filters["sentence_case"] = lambda text: text[:1].upper() + text[1:]
    return jinja
