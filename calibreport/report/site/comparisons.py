"""One row of the index for each comparison."""

from pathlib import Path

from calibreport.archive import site
from calibreport.archive.comparisons import StoredComparison
from calibreport.archive.folders import DAMAGE, Standing
from calibreport.archive.reruns import audit_behind, has_other_log, standing_of
from calibreport.frozen import frozen
from calibreport.options.matchup import Matchup, Side
from calibreport.options.parameters import Document
from calibreport.report.comparison.labels import choice_label, side_label
from calibreport.report.comparison.reruns import changes
from calibreport.wording import Wording


@frozen
class ComparisonEntry:
    name: str
    period_text: str
    created_text: str
    sides: list[str]
    answer_text: str
    lang: str
    standing: Standing
    changes: list[str]  # For a what-if.
    files: dict[Document, Path]

    @property
    def links(self) -> dict[Document, str]:
        return {kind: site.link_to(path) for kind, path in self.files.items()}


def comparison_entries(
    comparisons: list[StoredComparison], words: Wording
) -> list[ComparisonEntry]:
    """A damaged folder has none."""
    entries = []
    for stored in comparisons:
        try:
            entries.append(_entry(stored, words))
        except DAMAGE:
            continue
    return entries


def _entry(stored: StoredComparison, _: Wording) -> ComparisonEntry:
    standing = standing_of(stored)
    original = audit_behind(stored) if standing is Standing.WHAT_IF else None
    changed = []
    if original:
        changed = changes(Matchup.of(original.parameters), Matchup.of(stored.parameters), _)
        changed += [_("The log is not the same.")] if has_other_log(original, stored) else []
    return ComparisonEntry(
        name=stored.name,
        period_text="" if stored.period == "undated" else _.period(stored.period),
        created_text=_.day(stored.date),
        sides=[side_label(side, stored.side_names[side], _) for side in Side],
        answer_text=choice_label(stored.choice, _, is_withheld=stored.is_withheld),
        lang=stored.lang,
        standing=standing,
        changes=changed,
        files=site.shared_files(stored),
    )
