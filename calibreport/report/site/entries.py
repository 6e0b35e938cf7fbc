"""One row of the index for each report folder."""

from pathlib import Path

from calibreport.archive import site
from calibreport.archive.answers import StoredAnswer, answer_of
from calibreport.archive.folders import DAMAGE, Standing, StoredAudit
from calibreport.archive.reruns import (
    audit_behind,
    changed_options,
    has_other_log,
    series_of,
    standing_of,
    without_renamed,
)
from calibreport.frozen import frozen
from calibreport.options.naming import Series
from calibreport.options.parameters import Document
from calibreport.report.differences import difference_sentence, differences
from calibreport.wording import Wording


@frozen
class Entry:
    folder: Path
    name: str
    series: Series | None
    standing: Standing
    is_renamed: bool  # A re-run has since filed its period under another name.
    is_of_first_release: bool
    lang: str
    period: str
    period_text: str
    last_day: str  # Sorts the periods.
    created: str
    created_text: str
    answer: StoredAnswer
    answer_text: str
    ece: float | None
    low: float
    high: float
    # The threshold, or the cut-offs to pass and to flag. Empty if the audit only supposed one.
    rule_text: str
    error_text: str
    filters: frozenset[str]  # As they were given. The page shows `where`.
    where: str
    # For a what-if: the folder of the audit that it varies, if that is still there, and how.
    varies: Path | None
    changes: list[str]
    files: dict[Document, Path]
    correction: Path | None

    @property
    def links(self) -> dict[Document, str]:
        return {kind: site.link_to(path) for kind, path in self.files.items()}

    @property
    def link(self) -> str:
        """To the page, or else to the PDF. Empty if both are gone."""
        return next(iter(self.links.values()), "")

    @property
    def correction_link(self) -> str:
        return site.link_to(self.correction) if self.correction else ""

    @property
    def shared_files(self) -> list[Path]:
        return [*self.files.values(), *filter(None, [self.correction])]

    @property
    def is_what_if(self) -> bool:
        return self.standing is Standing.WHAT_IF

    @property
    def tells_what_happened(self) -> bool:
        return self.standing.enters_history and not self.is_renamed


def audit_entries(audits: list[StoredAudit], words: Wording) -> list[Entry]:
    """A damaged folder has none."""
    entries = []
    current = {stored.folder for stored in without_renamed(audits)}
    for stored in audits:
        try:
            entries.append(_entry(stored, words, is_renamed=stored.folder not in current))
        except DAMAGE:
            continue
    return entries


def _entry(stored: StoredAudit, _: Wording, *, is_renamed: bool) -> Entry:
    figures, series, standing = stored.headline, series_of(stored), standing_of(stored)
    low, high = figures["ece_interval"]
    answer = answer_of(stored)
    answer_text = answer.text
    if answer.reply and not (answer.text and stored.lang == _.lang):
        answer_text = _.reply(answer.reply, answer.scope)
    rule = figures.get("cut_offs") or []
    if "threshold" in stored.parameters:
        rule = [figures["threshold"]]
    rule_text = " / ".join(map(_.threshold, rule))
    if rule and stored.parameters.get("threshold_for"):
        rule_text = _("{threshold}, or a group's own", threshold=rule_text)
    original = audit_behind(stored) if standing is Standing.WHAT_IF else None
    files = site.shared_files(stored)
    return Entry(
        folder=stored.folder,
        name=series.name if series else stored.name,
        series=series,
        standing=standing,
        is_renamed=is_renamed,
        is_of_first_release=stored.is_of_first_release,
        lang=stored.lang,
        period=stored.period,
        period_text=_.period(stored.period),
        last_day=_last_day(stored),
        created=stored.created,
        created_text=_.day(stored.date),
        answer=answer,
        answer_text=answer_text,
        ece=None if figures["ece"] is None else float(figures["ece"]),
        low=float(low),
        high=float(high),
        rule_text=rule_text,
        error_text=_.percent(figures["error_rate"] if rule else None, figures["error_interval"]),
        filters=frozenset(stored.parameters.get("where", [])),
        where=site.stored_filters_text(stored),
        varies=original.folder.resolve() if original else None,
        changes=_changes(original, stored, _) if original else [],
        files=files,
        correction=site.correction_file(stored) if files else None,
    )


def _last_day(stored: StoredAudit) -> str:
    if stored.period == "undated":
        return stored.date
    end = stored.period.rpartition("_")[2]
    # Only the order matters, so any month may end on the 31st.
    return end if "_" in stored.period else f"{end}-31"


def _changes(original: StoredAudit, what_if: StoredAudit, _: Wording) -> list[str]:
    then, now = site.shareable_options(original), site.shareable_options(what_if)
    names = changed_options(original, what_if.parameters)
    changes = [difference_sentence(one, _) for one in differences(then, now, names, _)]
    if has_other_log(original, what_if):
        changes.append(_("The log is not the same."))
    return changes
