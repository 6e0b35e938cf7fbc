"""What a pass learns. Each batch returns its own evidence, and one thread adds them up."""

from collections import Counter
from dataclasses import field
from typing import NamedTuple

from calibreport.frozen import frozen
from calibreport.log.additive import Additive
from calibreport.log.counting.account import Account
from calibreport.log.counting.classes import ClassCounts
from calibreport.log.decisions.conversion import CellEvidence
from calibreport.log.decisions.labels.joining import JoinEvidence
from calibreport.log.decisions.repeats.hashes import Hashes
from calibreport.origin import Fault

PLACES_SHOWN = 5
FILTER_VALUES_SHOWN = 20


class AnswerShape(NamedTuple):
    """How a service answered one of its questions."""

    question: str
    kind: str
    form: str
    options: int
    is_routed: bool  # Whether the answer has the field that the threshold applies to.


@frozen
class Evidence(Additive):
    account: Account = field(default_factory=Account)
    classes: ClassCounts = field(default_factory=ClassCounts)
    cells: CellEvidence = field(default_factory=CellEvidence)
    join: JoinEvidence = field(default_factory=JoinEvidence)
    answers: Counter[AnswerShape] = field(default_factory=Counter)
    filter_values: Counter[tuple[str, str]] = field(default_factory=Counter)  # Some, by column.
    places: tuple[tuple[Fault, int], ...] = ()  # Those of the first rows left out.
    # In a log of several tables, each one's outcomes and the text of some values that are none.
    table_outcomes: Counter[tuple[int, int | str]] = field(default_factory=Counter)
    hashes: tuple[Hashes, ...] = ()  # Of the rows' keys and labels, to find repeats by.
    fingerprints: tuple[Hashes, ...] = ()  # To find the overlaps that no ids show.
    sharing_ids: int = 0
    delays: Counter[int] = field(default_factory=Counter)  # As in the Tally.
