"""The report, section by section. Each displays itself in Jupyter, and the page template collects them."""

import hashlib
from base64 import b64encode
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import orjson
from markupsafe import Markup

from calibreport.analysis.results import Results
from calibreport.analysis.routing import Approval
from calibreport.analysis.segments import DIAGRAMS
from calibreport.dates import shift_month, today
from calibreport.findings.over_time import change_sentence
from calibreport.report import figures, provenance, sentences
from calibreport.report.canvas import Chart, drawing
from calibreport.report.rendering import environment
from calibreport.report.terminal import terminal_summary
from calibreport.resources import AUDIT_MIME_TYPE
from calibreport.tally import HISTORY_MONTHS
from calibreport.version import __version__
from calibreport.wording import Wording

_TABULATED = (0.5, 0.7, 0.8, 0.85, 0.9, 0.95, 0.99)
_SEGMENT_ROWS = 12
_SEGMENTS_FOR_TEMPLATES = 200
# A smaller segment says more about single rows than about calibration.
_SMALLEST_SEGMENT = 5


@dataclass(frozen=True)
class Section:
    name: str
    html: str
    data: dict[str, Any] = field(default_factory=dict)

    def _repr_mimebundle_(self, **_options: object) -> tuple[dict[str, Any], dict[str, Any]]:
        bundle = {"text/html": self.html} | ({AUDIT_MIME_TYPE: self.data} if self.data else {})
        return bundle, {"calibreport": {"section": self.name}}

    def __repr__(self) -> str:
        return f"<{self.name}>"


class Report:
    def __init__(self, audit: Results) -> None:
        self.audit, self._words = audit, Wording(audit.parameters.lang)
        self._date = today(audit.parameters.timezone)
        self._charts = 0
        self._jinja = environment(self._words, audit.parameters.template)
        self._jinja.globals |= {
            "audit": audit,
            "routing": audit.routing,
            "options": audit.parameters,
        }
        self._jinja.globals |= {
            "title": self.title,
            "date": self._date,
            "chart": self._chart,
            "figures": figures,
        }
        self._jinja.globals |= {"say": sentences, "version": __version__}

    @property
    def title(self) -> str:
        _ = self._words
        return self.audit.parameters.title or _("Confidence audit: {name}", name=self.audit.name)

    def style(self) -> Section:
        """The style sheet. It also carries the figures to the page template and the report folder, so keep it."""
        _, script = self._words, self._jinja.get_template("slider.js").render()
        audit = self.audit.to_dict()
        data = {
            # As one string, because nbformat and nbconvert walk and copy every value, and segments can be many.
            "json": orjson.dumps(audit).decode(),
            "audit": audit | {"segments": audit["segments"][:_SEGMENTS_FOR_TEMPLATES]},
            "title": self.title,
            "subject": f"{_.period(self.audit.period)}: {_.verdict(self.audit.verdict)}",
            "author": self.audit.parameters.author or self.audit.parameters.organisation or "",
            "lang": _.lang,
            "date": self._date.isoformat(),
            "script": script,
            "script_hash": b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            "signoff": self._render("signoff").html,
            "markdown": self._jinja.get_template("summary.md.j2").render(escape=_as_markdown),
            "terminal": terminal_summary(self.audit),
        }
        return Section("style", self._render("style").html, data)

    def masthead(self) -> Section:
        logo, rerun = (
            provenance.logo_address(self.audit.parameters.logo),
            provenance.compare_with_original(self.audit),
        )
        return self._render("masthead", logo=logo, rerun=rerun)

    def summary(self) -> Section:
        """The first page: can we trust the number, what goes through, what changed, and what to do."""
        off = [bucket for bucket in self.audit.buckets if bucket.is_off_diagonal]
        worst = max(off, key=lambda bucket: bucket.part_of_ece, default=None)
        return self._render(
            "summary",
            finding=worst and figures.diagram_title(worst, self.audit.is_event, self._words),
        )

    def calibration(self) -> Section:
        filled = [bucket for bucket in self.audit.buckets if bucket.n + bucket.pending]
        return self._render(
            "calibration", filled=filled, fullest=max(filled, key=lambda one: one.n + one.pending)
        )

    def routing(self) -> Section:
        routing = self.audit.routing
        steps: dict[float, Approval] = {row.threshold: row for row in routing.thresholds} | {
            routing.threshold: routing
        }
        # Of thresholds that approve the same decisions, one row is enough.
        shown = {steps[at].approved_total: at for at in _TABULATED if steps[at].approved_total}
        shown |= {
            steps[at].approved_total: at
            for at in (routing.certified_threshold, routing.threshold)
            if at is not None
        }
        rows = [steps[at] for at in sorted(shown.values())]
        # Below the lowest confidence, every threshold is the same.
        start = max(
            at
            for at, row in steps.items()
            if row.approved_total == steps[0].approved_total and at <= routing.threshold
        )
        slider = [
            (at, sentences.approval(row, self.audit, self._words))
            for at, row in sorted(steps.items())
            if at >= start
        ]
        return self._render("routing", rows=rows, slider=slider)

    def changes(self) -> Section:
        months = self.audit.periods
        months = [
            month
            for month in months
            if month.period > shift_month(months[-1].period, -HISTORY_MONTHS)
        ]
        is_empty = not self.audit.rows.labelled or (len(months) < 2 and len(self.audit.weeks) < 2)
        return self._render("changes", is_empty, months=months, change_sentence=change_sentence)

    def segments(self) -> Section:
        columns = []
        for column, count in Counter(segment.column for segment in self.audit.segments).items():
            own = [segment for segment in self.audit.segments if segment.column == column]
            shown = [one for one in own if one.ece is not None and one.n >= _SMALLEST_SEGMENT][
                :_SEGMENT_ROWS
            ]
            if shown and (count > 1 or self.audit.parameters.by):
                shown.sort(key=lambda one: (not one.flagged, -(one.ece or 0)))
                worst = [one for one in own if one.buckets][:DIAGRAMS]
                columns.append(
                    (
                        column,
                        count,
                        sum(one.flagged for one in own),
                        shown,
                        worst if count > 1 else [],
                    )
                )
        return self._render("segments", not columns, columns=columns)

    def labels(self) -> Section:
        return self._render("labels", not self.audit.rows.pending and not self.audit.origin.labels)

    def remedy(self) -> Section:
        has_nothing_to_fix = (
            not self.audit.remedy.map
            and (self.audit.ece or 0) <= self.audit.parameters.ece_limits[0]
        )
        return self._render(
            "remedy", not self.audit.remedy.trials, has_nothing_to_fix=has_nothing_to_fix
        )

    def findings(self) -> Section:
        """The findings that the first page had no room for."""
        further = sentences.split_findings(self.audit)[1]
        return self._render("findings", not further, findings=further)

    def appendix(self) -> Section:
        return self._render("appendix", not self.audit.rows.labelled)

    def provenance(self) -> Section:
        parameters = provenance.shown_parameters(self.audit.parameters)
        return self._render(
            "provenance", parameters=parameters, reasons=provenance.reasons(self._words)
        )

    def _render(self, name: str, is_empty: bool = False, **context: object) -> Section:
        return Section(
            name,
            ""
            if is_empty
            else self._jinja.get_template(f"sections/{name}.html.j2").render(context),
        )

    def _chart(
        self, description: str, draw: Callable[..., Chart | None], *data: object, **options: object
    ) -> Markup | None:
        self._charts += 1
        with drawing(f"chart-{self._charts}"):
            chart = draw(*data, self._words, **options)
            return chart.svg(description) if chart else None


def _as_markdown(text: str) -> str:
    """Users' text stays text: no links, mentions, tags or emphasis."""
    escaped = "".join(
        f"\\{sign}" if sign in "\\`*_[]<>|~#&$!" else sign for sign in " ".join(text.split())
    )
    return escaped.replace("@", "@\u200b").replace("://", ":\u200b//")
