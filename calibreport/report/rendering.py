"""The Jinja environment that every template of ours runs in."""

import os
from pathlib import Path

from jinja2 import Environment, FileSystemBytecodeCache, StrictUndefined

from calibreport.report.own_templates import template_loader
from calibreport.resources import SCRATCH_VARIABLE, TEMPLATES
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
    scratch = os.environ.get(SCRATCH_VARIABLE)  # It is set in a run's kernel.
    jinja = Environment(
        bytecode_cache=FileSystemBytecodeCache(scratch) if scratch else None,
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


def compile_for_kernel(scratch: Path) -> None:
    """A run's parent does this on its idle core, while the kernel loads and reads the log."""
    jinja = environment(Wording("en"))
    jinja.bytecode_cache = FileSystemBytecodeCache(str(scratch))
    for path in [*TEMPLATES.glob("*.md.j2"), *TEMPLATES.glob("sections/*.j2")]:
        jinja.get_template(path.relative_to(TEMPLATES).as_posix())


def _sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


def _markdown_text(text: str) -> str:
    """Users' text stays text: no links, mentions, tags or emphasis."""
    one_line = " ".join(text.split())
    escaped = "".join(f"\\{sign}" if sign in _MARKDOWN_SIGNS else sign for sign in one_line)
    without_mentions = escaped.replace("@", f"@{_ZERO_WIDTH_SPACE}")
    return without_mentions.replace("://", f":{_ZERO_WIDTH_SPACE}//")
