"""A comparison's report, section by section. They take the names and the page of an audit's."""

from collections.abc import Callable
from dataclasses import replace

import orjson
from markupsafe import Markup

from calibreport.comparison.counts import Gate
from calibreport.comparison.results import ComparisonResults, System
from calibreport.options.matchup import Side
from calibreport.options.naming import UNNAMED
from calibreport.report import provenance
from calibreport.report.charts.canvas import Chart, drawing
from calibreport.report.charts.reliability import reliability_diagram
from calibreport.report.comparison.figures import bars, error_curves
from calibreport.report.comparison.labels import side_label
from calibreport.report.comparison.reruns import rerun_of
from calibreport.report.comparison.sentences import Sentences, worse_group
from calibreport.report.comparison.settings import setting_text
from calibreport.report.comparison.terminal import comparison_summary
from calibreport.report.differences import in_readers_words
from calibreport.report.handover import PageData, RunRecord
from calibreport.report.own_templates import explaining_faults
from calibreport.report.rendering import environment
from calibreport.report.sections import Section, hand_over, script_hash
from calibreport.shareable import filters_text, shareable_filters, shareable_name
from calibreport.version import __version__
from calibreport.wording import Wording


class ComparisonSections:
    """They get shared, so templates are given only what may be.

    The results quote no cell but the groups of a column that the user named, which are large.
    The options, with their paths and filters, stay here.
    """

    def __init__(self, results: ComparisonResults) -> None:
        self._results, self._options = results, results.matchup.shared
        self._words = _ = Wording(self._options.lang)
        named = _("Comparison: {name}", name=results.name)
        self.title = self._options.title or (_("Comparison") if results.name == UNNAMED else named)
        self._sentences = Sentences.of(results, _)
        self._systems: dict[Side, System] = {side: results[side] for side in Side}
        self._rerun = rerun_of(results.matchup, results.to_dict(), _)
        self._jinja = environment(_, self._options.template)
        self._jinja.globals |= {
            "title": self.title,
            "rerun": self._rerun,
            "has_cut_offs": results.current.threshold is None,
            "sentences": self._sentences,
            "labels": [side_label(side, self._systems[side].name, _) for side in Side],
            "worse_groups": [(one, worse_group(one, _)) for one in results.candidate.worse_groups],
        }

    def style(self) -> Section:
        html = self._render("sections/style.html.j2") + self._render("comparison/style.html.j2")
        return Section("style", html)

    def masthead(self) -> Section:
        options, results = self._options, self._results
        return self._section(
            "masthead",
            logo=provenance.logo_address(options.logo),
            organisation=options.organisation,
            author=options.author,
            notes=options.notes,
            period=results.period,
            date=results.today,
        )

    def summary(self) -> Section:
        """Which to pick, and what each setting would let through."""
        results = self._results
        current, candidate = results.current, results.candidate
        rows = bars(results, self._words)
        return self._section(
            "summary",
            choice=results.choice,
            bars=rows,
            gates=len(current.curves),
            decisions=current.decisions,
            is_estimated=not results.paired
            or current.labelled < current.decisions
            or candidate.labelled < candidate.decisions
            or "weight" in current.columns,
        )

    def routing(self) -> Section:
        """The errors of both sides at every threshold."""
        results, _ = self._results, self._words
        alt = _("Errors against the share that goes through, for both sides.")
        charts = [
            _svg(gate, alt, lambda gate=gate: error_curves(results, gate, _))
            for gate in map(Gate, results.current.curves)
        ]
        return self._section("routing", charts=[chart for chart in charts if chart])

    def calibration(self) -> Section:
        _ = self._words
        alt = _("Stated against real, by range of confidence.")
        sides = [
            (
                one,
                _svg(side, alt, lambda one=one: reliability_diagram(one.buckets, one.is_event, _)),
            )
            for side, one in self._systems.items()
        ]
        is_empty = not any(chart for _system, chart in sides)
        return Section("calibration", "") if is_empty else self._section("calibration", sides=sides)

    def segments(self) -> Section:
        """The groups that get worse."""
        candidate = self._results.candidate
        if not candidate.matched or not candidate.worse_groups:
            return Section("segments", "")
        return self._section("segments", setting=setting_text(candidate.matched, self._words))

    def provenance(self) -> Section:
        sides = [self._sources(side) for side in Side]
        return self._section("provenance", sides=sides, version=__version__)

    def markdown(self) -> str:
        return self._render("comparison/summary.md.j2")

    def page_data(self) -> PageData:
        _ = self._words
        title, sentences = self.title, self._sentences
        subject = [f"{sentences.answer}.", sentences.target, sentences.lead]
        if self._rerun and self._rerun.is_what_if:
            title += " · " + _("what-if")
            what_if = _("It is a what-if: nothing changed in production.")
            subject = [what_if, *self._rerun.changes, *subject]
        return PageData(
            audit={},
            title=title,
            subject=" ".join(filter(None, subject)),
            author=self._options.author or self._options.organisation or "",
            lang=_.tag,
            contents=_("Contents"),
            script="",
            script_hash=script_hash(""),
            signoff=self._render("sections/signoff.html.j2"),
        )

    def _sources(self, side: Side) -> dict[str, object]:
        system, options = self._systems[side], self._results.matchup.parameters(side)
        shown = provenance.shown_parameters(options)
        if options.where:
            decisions = system.rows.in_extract
            shown["where"] = filters_text(shareable_filters(options.where, decisions, ()))
        # A group's own threshold names the group, which may be small.
        unshown = {"threshold_for", "name", "lang", "format", *system.columns}
        settings = {name: text for name, text in shown.items() if name not in unshown}
        return {
            "system": system,
            "files": [replace(file, name=shareable_name(file.name)) for file in system.inputs],
            "settings": [
                *in_readers_words(system.columns, system.columns, self._words).items(),
                *in_readers_words(settings, options.chosen(), self._words).items(),
            ],
        }

    def _section(self, name: str, **context: object) -> Section:
        return Section(name, self._render(f"comparison/{name}.html.j2", **context))

    def _render(self, template: str, **context: object) -> str:
        with explaining_faults(self._options.template):
            return self._jinja.get_template(template).render(context)


class ComparisonReport(ComparisonSections):
    """The report of a comparison's notebook. See `Report`."""

    def __init__(self, comparison: ComparisonResults) -> None:
        super().__init__(comparison)
        hand_over(self.style, self.page_data, self._run_record)

    def _run_record(self) -> RunRecord:
        results = self._results
        return RunRecord(
            json=orjson.dumps(results.to_dict()).decode(),
            options=results.matchup.chosen(),
            date=results.today.isoformat(),
            answer={"name": results.name, "period": results.period},
            markdown=self.markdown(),
            terminal=comparison_summary(results),
        )


def _svg(name: str, alt: str, draw: Callable[..., Chart | None]) -> Markup:
    with drawing(f"chart-{name}"):
        chart = draw()
        return chart.svg(alt) if chart else Markup()
