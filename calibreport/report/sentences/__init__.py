"""The report's main sentences, which the terminal and the Markdown summary repeat."""

from calibreport.analysis.results import Results
from calibreport.findings.advice import advice_sentence
from calibreport.findings.by_group.group_changes import group_change_sentence
from calibreport.frozen import frozen
from calibreport.report.sentences.changes import changes_sentence
from calibreport.report.sentences.lead import lead_sentence
from calibreport.report.sentences.rows import label_account
from calibreport.report.sentences.threshold import certification, own_approval
from calibreport.wording import Wording


@frozen
class Sentences:
    """Templates have these as `sentences`, so the names are documented in docs/customising.md."""

    answer: str
    lead: str
    approval: str
    certification: str
    advice: str  # Empty where nothing can be backed.
    changes: str
    group_change: str  # The part of `changes` that says where they lie, or empty.
    label_account: str

    @classmethod
    def of(cls, results: Results, _: Wording) -> "Sentences":
        change = results.group_change
        advice = None if results.is_forecast else results.advice
        return cls(
            answer=results.answer.text,
            lead=lead_sentence(results, _),
            approval=own_approval(results, _),
            certification=certification(results, _),
            advice=advice_sentence(advice, results, _) if advice else "",
            changes=changes_sentence(results, _),
            group_change=group_change_sentence(change, _) if change else "",
            label_account=label_account(results, _),
        )
