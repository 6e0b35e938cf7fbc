"""The summary that `compare` prints."""

from calibreport.comparison.pairing import Pairing
from calibreport.comparison.results import ComparisonResults
from calibreport.options.matchup import Side
from calibreport.report.comparison.labels import side_label
from calibreport.report.comparison.sentences import Sentences, worse_group
from calibreport.report.terminal import as_plain_lines
from calibreport.wording import Wording

_GROUPS_NAMED = 10


def comparison_summary(results: ComparisonResults) -> str:
    _ = Wording(results.matchup.shared.lang)
    sentences, candidate = Sentences.of(results, _), results.candidate
    lines = [
        " · ".join(side_label(side, results[side].name, _) for side in Side),
        f"{_('Should we switch?')} {sentences.answer}.",
        sentences.target,
        sentences.lead,
        sentences.gain,
        f"{sentences.action} {sentences.unchanged}".strip(),
        sentences.example,
        sentences.groups,
    ]
    for group in candidate.worse_groups[:_GROUPS_NAMED]:
        lines.append(f"    {_.segment(group.column, group.value)}: {worse_group(group, _)}")
    lines.append(" ".join(sentences.basis))
    if candidate.pairing is Pairing.NO_ID:
        lines.append(_("To pair them, name the columns that identify a case with --id."))
    if candidate.matched and not results.matchup.parameters(Side.CURRENT).by:
        lines.append(_("To look for groups that get worse, name their column with --by."))
    return as_plain_lines([line for line in lines if line])
