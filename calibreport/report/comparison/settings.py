"""What a threshold or cut-offs do, in words, and which of them to use after a switch."""

from calibreport.analysis.budget import WARNING_GAP
from calibreport.comparison.counts import Gate
from calibreport.comparison.results import ComparisonResults, CurvePoint, Setting, Target
from calibreport.grades import Choice
from calibreport.wording import Wording


def setting_text(setting: Setting, _: Wording) -> str:
    if setting.threshold is not None:
        text = _gate_text(Gate.THRESHOLD, setting.threshold, _)
        if setting.has_group_thresholds:
            return _("{setting} (some groups have their own)", setting=text)
        return text
    if setting.flag_above is None:
        return _gate_text(Gate.PASS, setting.pass_below, _)
    if setting.pass_below is None:
        return _gate_text(Gate.FLAG, setting.flag_above, _)
    low, high = _.threshold(setting.pass_below), _.threshold(setting.flag_above)
    if low == high:
        return _("cut-off {value}", value=low)
    return _("cut-offs {low} and {high}", low=low, high=high)


def right_and_wrong(point: CurvePoint, decisions: int) -> tuple[int, int]:
    """Of this many decisions, those that the gate takes."""
    taken = round(point.coverage * decisions)
    wrong = round(taken * point.error_rate)
    return taken - wrong, wrong


def cut_offs_text(setting: Setting, decisions: int, _: Wording) -> str:
    """A clause on what is passed and what is flagged."""
    clauses = [_clause(Gate(gate), point, decisions, _) for gate, point in setting.points.items()]
    if len(clauses) > 1:
        return _("{passed}, and {flagged}", passed=clauses[0], flagged=clauses[1])
    if clauses:
        return clauses[0]
    return _("{share} of cases are passed or flagged", share=_.percent(setting.coverage))


def candidate_at_cut_offs(setting: Setting, decisions: int, _: Wording) -> str:
    return _(
        "With the candidate at {setting}, {effect}.",
        setting=setting_text(setting, _),
        effect=cut_offs_text(setting, decisions, _),
    )


def unchanged(results: ComparisonResults, _: Wording) -> str:
    """What a switch would do if the setting stayed."""
    candidate = results.candidate
    if _offers_its_own_setting(results, _):
        return ""
    if candidate.threshold is not None:
        return _at_own_threshold(results, _)
    return candidate_at_cut_offs(candidate, results.current.decisions, _)


def action(results: ComparisonResults, _: Wording) -> str:
    """Whether a switch calls for another setting. A target says for itself which one to use."""
    candidate, offered = results.candidate, results.candidate.offered
    if results.choice is not Choice.CANDIDATE or not offered or candidate.target:
        return ""
    if _offers_its_own_setting(results, _):
        return ""
    if candidate.threshold is not None:
        is_far = abs(offered.coverage - candidate.coverage) >= WARNING_GAP
        return _("Change the threshold when you switch.") if is_far else ""
    if _is_no_worse_than_today(results):
        return _("You can switch without a new cut-off.")
    setting = setting_text(offered, _)
    if _missed(offered, results) > _missed(results.current, results):
        return _(
            "Choose anew what to pass when you switch: with {setting}, more events are missed "
            "than today.",
            setting=setting,
        )
    return _("When you switch, change to {setting}.", setting=setting)


def target_text(results: ComparisonResults, _: Wording) -> str:
    """It comes before the comparison's own figures, which are at today's error rate."""
    target, offered = results.candidate.target, results.candidate.offered
    if target is None or results.coverage_gain is None:
        return ""
    gates = map(Gate, results.current.curves)
    texts = [text for gate in gates for text in _for_target(results, target, gate, _)]
    if offered and any(one.error_rate > target.error_rate for one in offered.points.values()):
        setting = setting_text(offered, _)
        texts.append(
            _(
                "The target is missed with {setting}, shown here only to compare.",
                setting=setting,
            )
        )
    return " ".join(texts)


def _for_target(results: ComparisonResults, target: Target, gate: Gate, _: Wording) -> list[str]:
    candidate = results.candidate
    own, certified = candidate.points.get(gate), target.certified.get(gate)
    goal, texts = _.stated_percent(target.error_rate), []
    is_met = own is not None and own.error_rate <= target.error_rate
    if own:
        fields = {
            "setting": setting_text(candidate, _)
            if gate is Gate.THRESHOLD
            else _gate_text(gate, own.threshold, _),
            "rate": _.percent_beside(own.error_rate, target.error_rate, candidate.error_interval),
            "target": goal,
        }
        texts.append(
            _("With {setting}, the candidate is within the {target} target, at {rate}.", **fields)
            if is_met
            else _(
                "With {setting}, the candidate is over the {target} target, at {rate}.", **fields
            )
        )
    if certified is None:
        unproven = {
            Gate.THRESHOLD: _("No threshold is proven to meet {target}.", target=goal),
            Gate.PASS: _("No cut-off for passing is proven to meet {target}.", target=goal),
            Gate.FLAG: _("No cut-off for flagging is proven to meet {target}.", target=goal),
        }
        return [*texts, unproven[gate]]
    fields = {
        "setting": _gate_text(gate, certified.threshold, _),
        "target": goal,
        "effect": _clause(gate, certified, results.current.decisions, _),
    }
    if results.choice is Choice.CANDIDATE and not is_met:
        text = _("Switch with {setting}, which is proven to meet {target}: {effect}.", **fields)
    else:
        text = _("It is proven to meet {target} with {setting}, where {effect}.", **fields)
    return [*texts, text]


def _offers_its_own_setting(results: ComparisonResults, _: Wording) -> bool:
    candidate, offered = results.candidate, results.candidate.offered
    return offered is not None and setting_text(offered, _) == setting_text(candidate, _)


def _missed(setting: Setting, results: ComparisonResults) -> int:
    point = setting.points.get(Gate.PASS)
    return right_and_wrong(point, results.current.decisions)[1] if point else 0


def _is_no_worse_than_today(results: ComparisonResults) -> bool:
    """Whether the candidate's own cut-offs get about as many cases right, and no more wrong."""
    current, own = results.current, results.candidate.points
    for gate, point in current.points.items():
        if gate not in own:
            return False
        before, after = (right_and_wrong(one, current.decisions) for one in (point, own[gate]))
        if after[0] < (1 - WARNING_GAP) * before[0] or after[1] > before[1]:
            return False
    return True


def _at_own_threshold(results: ComparisonResults, _: Wording) -> str:
    candidate = results.candidate
    setting = setting_text(candidate, _)
    if not candidate.approved_total:
        return _("With {setting}, the candidate would let nothing through.", setting=setting)
    share = _.percent(candidate.coverage)
    if candidate.error_rate is None:
        return _(
            "With {setting}, the candidate would let {share} through.", setting=setting, share=share
        )
    return _(
        "With {setting}, the candidate would let {share} through, and {rate} of those would "
        "be wrong.",
        setting=setting,
        share=share,
        rate=_.percent(candidate.error_rate, candidate.error_interval),
    )


def _gate_text(gate: Gate, value: float | None, _: Wording) -> str:
    text = _.threshold(value)
    return {
        Gate.THRESHOLD: _("threshold {value}", value=text),
        Gate.PASS: _("cut-off {low} for passing", low=text),
        Gate.FLAG: _("cut-off {high} for flagging", high=text),
    }[gate]


def _clause(gate: Gate, point: CurvePoint, decisions: int, _: Wording) -> str:
    share = _.percent(point.coverage)
    right, wrong = map(_.count, right_and_wrong(point, decisions))
    if gate is Gate.PASS:
        return _("{share} of cases are passed (events missed: {n})", share=share, n=wrong)
    if gate is Gate.FLAG:
        return _(
            "{share} of cases are flagged (events caught: {caught}; false alarms: {alarms})",
            share=share,
            caught=right,
            alarms=wrong,
        )
    return _("{share} of decisions go through", share=share)
