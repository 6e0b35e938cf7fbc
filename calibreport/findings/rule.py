"""How a finding is declared: a function that looks at the results, under its properties."""

from collections.abc import Callable
from functools import partial
from types import ModuleType

from calibreport.analysis.budget import Gap
from calibreport.analysis.finding import Action, Doubt, Finding, Placement
from calibreport.analysis.honesty.risks import Risk
from calibreport.analysis.results import Results
from calibreport.frozen import frozen
from calibreport.grades import Severity
from calibreport.wording import Wording


@frozen
class Observation:
    """What a rule saw in one audit."""

    severity: Severity
    statement: str
    action: Action
    condition: str | None = None  # A phrase that leads into the statement, as "Since May:" does.
    # Sentences that only the terminal and audit.json show, such as examples of cells. For shared
    # files the rule runs again, on results in which every private value is WITHHELD.
    details: str = ""
    # What the whole audit is limited to, as in "for 1 to 25 May only". The answer carries it.
    scope: str = ""


Check = Callable[[Results, Wording], Observation | None]


@frozen
class Rule:
    check: Check
    rank: int
    doubt: Doubt
    placement: Placement
    rests_on_threshold: bool

    @property
    def code(self) -> str:
        return self.check.__name__

    def apply(self, results: Results, _: Wording) -> Finding | None:
        seen = self.check(results, _)
        if seen is None:
            return None
        severity = seen.severity
        conditions = [seen.condition] if seen.condition else []
        if self.rests_on_threshold and not results.parameters.is_routing_given:
            conditions.insert(0, supposition(results, _))
            severity = Severity.INFO
        return Finding(
            code=self.code,
            severity=severity,
            conditions=tuple(conditions),
            statement=seen.statement,
            details=seen.details,
            calls_for=seen.action,
            doubt=self.doubt,
            placement=self.placement,
            scope=seen.scope,
            is_supposed=supposition(results, _) in conditions,
        )


def rule(
    *,
    rank: int,
    doubt: Doubt = Doubt.NONE,
    placement: Placement = Placement.IF_ROOM,
    rests_on_threshold: bool = False,
) -> Callable[[Check], Rule]:
    """Declare a finding. The function's name is its `code` in audit.json, so it must not change.

    rank: Of equally severe findings, the lowest rank comes first. Ranks leave gaps for new rules.
    doubt: What the finding takes away from a good verdict, in the answer that heads the report.
    placement: Its claim to the first page.
    rests_on_threshold: Where the user gave no threshold, it is conditional and only a note.
    """
    return partial(
        Rule, rank=rank, doubt=doubt, placement=placement, rests_on_threshold=rests_on_threshold
    )


def rules_in(*modules: ModuleType) -> list[Rule]:
    """The rules that these modules declare, by rank."""
    members = [member for module in modules for member in vars(module).values()]
    rules = [member for member in members if isinstance(member, Rule)]
    return sorted(rules, key=lambda one: one.rank)


def supposition(results: Results, _: Wording) -> str:
    """The condition of a statement that rests on a threshold which the user did not give."""
    supposed = _.threshold(results.routing.threshold)
    return _("If the threshold were {threshold}:", threshold=supposed)


def severity_of_risk(risk: Risk | None) -> Severity:
    if risk is None or not risk.is_off:
        return Severity.INFO
    return Severity.CRITICAL if risk.is_critical else Severity.WARNING


def severity_of(gap: Gap) -> Severity:
    if gap.is_critical:
        return Severity.CRITICAL
    return Severity.WARNING if gap.is_material else Severity.INFO
