"""The links that a report gets in an exported site.

Only the site's copy has them, so a report that is sent from its folder has no dead link.
"""

from collections.abc import Callable, Iterator
from pathlib import Path

from jinja2 import Template

from calibreport.options.parameters import Document
from calibreport.report.site.comparisons import ComparisonEntry
from calibreport.report.site.systems import System

# Gives the template in a language. A report's links are in its own.
Templates = Callable[[str], Template]


def navigation_bars(systems: list[System], template: Templates) -> Iterator[tuple[Path, str]]:
    """Each report's page, and the markup of its links."""
    for system in systems:
        entries = {row.entry.folder.resolve(): row.entry for row in system.rows}
        for entry in entries.values():
            if page := entry.files.get(Document.HTML):
                audit = entries.get(entry.varies) if entry.varies else None
                earlier, later = system.beside(audit or entry)
                yield (
                    page,
                    template(entry.lang).render(
                        entry=entry, audit=audit, earlier=earlier, later=later
                    ),
                )


def comparison_bars(
    comparisons: list[ComparisonEntry], template: Templates
) -> Iterator[tuple[Path, str]]:
    """The same for comparisons, which have no months before or after them."""
    for entry in comparisons:
        if page := entry.files.get(Document.HTML):
            yield (
                page,
                template(entry.lang).render(entry=entry, audit=None, earlier=None, later=None),
            )
