"""The Jinja environment that every template of ours runs in."""

from jinja2 import Environment, StrictUndefined

from calibreport.report.own_templates import template_loader
from calibreport.report.template_cache import TemplateCache
from calibreport.wording import Wording

# The methods of `Wording` that templates have as filters. docs/customising.md lists them.
_FILTERS = (
    "class_name",
    "count",
    "day",
    "decimal",
    "decimal_range",
    "fault",
    "month",
    "percent",
    "percent_range",
    "period",
    "rough_count",
    "segment_value",
    "severity",
    "stated_percent",
    "threshold",
    "verdict",
)
_MARKDOWN_SIGNS = "\\`*_[]<>|~#&$!"
_ZERO_WIDTH_SPACE = "\u200b"


def environment(words: Wording, own: str | None = None) -> Environment:
    jinja = Environment(
        bytecode_cache=TemplateCache("sections"),
        loader=template_loader(own),
        autoescape=lambda name: not str(name).endswith(".md.j2"),
        undefined=StrictUndefined,
        lstrip_blocks=True,
        optimized=False,  # Each template renders once, so optimising costs more than it saves.
    )
    jinja.globals |= {"_": words, "ngettext": words.ngettext, "lang": words.tag}
    jinja.filters |= {name: getattr(words, name) for name in _FILTERS}
    jinja.filters |= {"sentence_case": _sentence_case, "markdown_text": _markdown_text}
    return jinja


def _sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


def _markdown_text(text: str) -> str:
    """Users' text stays text: no links, mentions, tags or emphasis."""
    one_line = " ".join(text.split())
    escaped = "".join(f"\\{sign}" if sign in _MARKDOWN_SIGNS else sign for sign in one_line)
    without_mentions = escaped.replace("@", f"@{_ZERO_WIDTH_SPACE}")
    return without_mentions.replace("://", f":{_ZERO_WIDTH_SPACE}//")
