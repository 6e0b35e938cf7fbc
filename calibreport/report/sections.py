"""The report, section by section. Each displays itself in Jupyter, and the page collects them."""

import hashlib
from base64 import b64encode
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, cast

import orjson
from IPython.core.getipython import get_ipython
from IPython.display import publish_display_data

from calibreport.analysis.by_group.trends import GroupTrend
from calibreport.analysis.results import Results
from calibreport.findings import for_sharing
from calibreport.findings.advice import after_correction, cost_text
from calibreport.findings.events import of_all_events
from calibreport.findings.grouping import grouped
from calibreport.frozen import frozen
from calibreport.privacy import named_segments
from calibreport.report import provenance
from calibreport.report.advice import settings_lines
from calibreport.report.answer import answer_line, counts_sentence, stored_answer
from calibreport.report.charts import Charts
from calibreport.report.charts.overview import is_stretched
from calibreport.report.differences import in_readers_words
from calibreport.report.first_page import Extra, News, first_page, fitted, split_findings
from calibreport.report.handover import PAGE_TYPE, RECORD_TYPE, PageData, RunRecord
from calibreport.report.later_pages import tables
from calibreport.report.later_pages.alternatives import alternatives
from calibreport.report.later_pages.causes import cause_table
from calibreport.report.later_pages.classes import class_page
from calibreport.report.later_pages.cut_offs import cut_off_sides
from calibreport.report.later_pages.slider import Slider
from calibreport.report.own_templates import explaining_faults
from calibreport.report.rendering import environment
from calibreport.report.sentences import Sentences
from calibreport.report.sentences.rows import places
from calibreport.report.sentences.threshold import approval, own_threshold
from calibreport.report.terminal import terminal_summary
from calibreport.shareable import SMALLEST_GROUP, without_local_paths
from calibreport.version import __version__
from calibreport.wording import Wording

# nbconvert walks and copies every value that it is given, and segments can be very many.
_SEGMENTS_FOR_PAGE = 200


@frozen
class Section:
    name: str
    html: str  # Empty if the section has nothing to say.

    def _repr_mimebundle_(self, **_options: object) -> tuple[dict[str, Any], dict[str, Any]]:
        return {"text/html": self.html}, _section_metadata(self.name)

    def __repr__(self) -> str:
        return f"<{self.name}>"


class Sections:
    """Renders an audit's sections, each from the template of its name.

    They get shared, so templates, sentences and charts see only the results that are for sharing.
    """

    def __init__(self, audit: Results) -> None:
        self._results = for_sharing(audit)
        self._rerun = provenance.compare_with_original(audit)
        self._options = self._results.parameters
        # A template can list and draw only the segments that may be named.
        self._for_templates = replace(
            self._results,
            segments=named_segments(self._results.segments),
            parameters=without_local_paths(self._options),
        )
        self._words = _ = Wording(self._options.lang)
        self.title = self._options.title or _("Confidence audit: {name}", name=audit.name)
        self._answer = stored_answer(self._results)
        first_findings, further_findings = split_findings(self._results)
        self._charts = Charts(self._results, self._words)
        self._trends_drawn: list[GroupTrend] = []  # On the first page, so not again later.
        self._jinja = environment(self._words, self._options.template)
        # Users' templates depend on these, which docs/customising.md describes.
        self._jinja.globals |= {
            "audit": self._for_templates,
            "options": self._for_templates.parameters,
            "title": self.title,
            "date": self._results.today,
            "version": __version__,
            "sentences": Sentences.of(self._results, self._words),
            "of_all_events": partial(of_all_events, _=self._words),
            "own_threshold": own_threshold(self._results.routing, self._words),
            "after_correction": partial(after_correction, results=self._results, _=self._words),
            "cost_text": partial(cost_text, results=self._results, _=self._words),
            "settings": settings_lines(self._results),
            "first_findings_give_advice": any(one.gives_advice for one in first_findings),
            "first_findings": first_findings,
            "further_findings": further_findings,
            "charts": self._charts,
        }

    def style(self) -> Section:
        return self._section("style")

    def masthead(self) -> Section:
        logo = provenance.logo_address(self._options.logo)
        return self._section("masthead", logo=logo, rerun=self._rerun)

    def summary(self) -> Section:
        """The first page: can we trust the number, what goes through, what changed, what to do."""
        parts = first_page(self._results, self._charts, self._words)
        parts["is_what_if"] = bool(self._rerun and self._rerun.is_what_if)

        def render(extras: set[Extra]) -> str:
            return self._render("sections/summary.html.j2", extras=extras, **parts)

        html = fitted(render, self.masthead().html)
        news = cast(News, parts["news"])
        self._trends_drawn = [news.trend] if news.trend and news.chart in html else []
        return Section("summary", html)

    def calibration(self) -> Section:
        filled = [bucket for bucket in self._results.buckets if bucket.n + bucket.pending]
        is_first = is_stretched(self._results)
        return self._section("calibration", filled=filled, is_close_up_first=is_first)

    def routing(self) -> Section:
        routing = self._results.routing
        if routing.sides:
            sides = cut_off_sides(routing.sides, self._results, self._words)
            return Section("routing", self._render("sections/sides.html.j2", **sides))
        steps = tables.slider_rows(routing)
        thresholds = [row.threshold or 0 for row in steps]
        sentences = [approval(row, self._results, self._words) for row in steps]
        position = tables.slider_position(steps, routing)
        return self._section(
            "routing",
            rows=alternatives(self._results, self._words),
            threshold_slider=Slider.of(thresholds, sentences, position, self._words),
        )

    def changes(self) -> Section:
        results = self._results
        months = tables.latest_months(results.periods)
        has_series = len(months) > 1 or len(results.weeks) > 1
        is_empty = not (results.rows.labelled and has_series)
        trends = [one for one in results.group_trends if one not in self._trends_drawn]
        return self._section("changes", is_empty=is_empty, months=months, trends=trends)

    def causes(self) -> Section:
        table = cause_table(self._results, self._words)
        return self._section("causes", is_empty=not table["rows"], **table)

    def segments(self) -> Section:
        page = tables.segment_page(self._results)
        is_empty = not (page.tables or page.alike)
        return self._section(
            "segments", is_empty=is_empty, smallest_group=SMALLEST_GROUP, **vars(page)
        )

    def classes(self) -> Section:
        page = class_page(self._results)
        return self._section(
            "classes", is_empty=page is None, page=page, smallest_group=SMALLEST_GROUP
        )

    def labels(self) -> Section:
        is_empty = not self._results.rows.pending and not self._results.origin.labels
        return self._section("labels", is_empty=is_empty)

    def remedy(self) -> Section:
        remedy = self._results.remedy
        is_negligible = (self._results.ece or 0) <= self._options.ece_limits[0]
        return self._section("remedy", is_empty=not remedy.trials, has_nothing_to_fix=is_negligible)

    def findings(self) -> Section:
        """Every finding in full. The first page has only the gist of a few."""
        findings = grouped(self._results.findings)
        return self._section("findings", is_empty=not findings, findings=findings)

    def appendix(self) -> Section:
        return self._section("appendix", is_empty=not self._results.reliability_curve)

    def provenance(self) -> Section:
        left_out = [(entry, places(entry, self._words)) for entry in self._results.origin.left_out]
        parameters = provenance.shown_parameters(self._options)
        columns = self._results.origin.columns
        settings = {name: text for name, text in parameters.items() if name not in columns}
        return self._section(
            "provenance",
            parameters=parameters,  # For edited copies of the template of 0.1.0.
            left_out=left_out,
            columns=in_readers_words(columns, columns, self._words),
            settings=in_readers_words(settings, self._options.chosen(), self._words),
        )

    def markdown(self) -> str:
        """The first page as summary.md has it."""
        counts = counts_sentence(self._answer, self._words)
        return self._render("summary.md.j2", rerun=self._rerun, counts=counts)

    def page_data(self) -> PageData:
        results, _ = self._for_templates, self._words
        script = self._render("slider.js")
        return PageData(
            audit=replace(results, segments=results.segments[:_SEGMENTS_FOR_PAGE]).to_dict(),
            title=self._page_title(),
            subject=f"{answer_line(results, _)} {counts_sentence(self._answer, _)}".strip(),
            author=self._options.author or self._options.organisation or "",
            lang=_.tag,
            contents=_("Contents"),
            script=script,
            script_hash=script_hash(script),
            signoff=self._section("signoff").html,
        )

    def _page_title(self) -> str:
        """Tells this report's tab or file from those of other months."""
        _, period = self._words, self._results.period
        parts = [self.title]
        if period != "undated":
            parts.append(_.period(period))
        if self._rerun and self._rerun.is_what_if:
            parts.append(_("what-if"))
        return " · ".join(parts)

    def _section(self, name: str, *, is_empty: bool = False, **context: object) -> Section:
        html = "" if is_empty else self._render(f"sections/{name}.html.j2", **context)
        return Section(name, html)

    def _render(self, template: str, **context: object) -> str:
        with explaining_faults(self._options.template, self._jinja):
            return self._jinja.get_template(template).render(context)


class Report(Sections):
    """The report of a notebook.

    Making it adds an output to the notebook, with the style sheet and all that the page and the
    report folder need. So no section's cell has to be there. If a notebook makes several reports,
    the first one counts.
    """

    def __init__(self, audit: Results) -> None:
        super().__init__(audit)
        self.audit = audit
        hand_over(self.style, self.page_data, self._run_record)

    def _run_record(self) -> RunRecord:
        return RunRecord(
            json=orjson.dumps(self.audit.to_dict()).decode(),
            options=self.audit.parameters.chosen(),
            date=self.audit.today.isoformat(),
            answer=vars(self._answer),
            markdown=self.markdown(),
            terminal=terminal_summary(self.audit),
        )


def hand_over(
    style: Callable[[], Section], page: Callable[[], PageData], record: Callable[[], RunRecord]
) -> None:
    """Add the output that `handover.py` describes. Outside a notebook, nothing is made."""
    if get_ipython():
        output = {"text/html": style().html, PAGE_TYPE: page(), RECORD_TYPE: record()}
        publish_display_data(output, _section_metadata("handover"))


def script_hash(script: str) -> str:
    return b64encode(hashlib.sha256(script.encode()).digest()).decode()


def _section_metadata(name: str) -> dict[str, Any]:
    """How the page template tells our outputs from those of the user's own cells."""
    return {"calibreport": {"section": name}}
