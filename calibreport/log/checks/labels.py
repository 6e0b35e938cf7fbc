"""Checks that the labels were joined on the right key, and accounts for each of them."""

from typing import NamedTuple

import polars as pl

from calibreport.errors import InputError, quoted
from calibreport.frozen import frozen
from calibreport.log.columns.layout import Layout
from calibreport.log.columns.names import looks_like_id
from calibreport.log.decisions.labels.files import Labels
from calibreport.log.decisions.labels.joining import JoinEvidence
from calibreport.log.decisions.schema import Field
from calibreport.options.parameters import Parameters
from calibreport.origin import LabelJoin, NearMisses, Role

_EXAMPLES = 3
# Another column is a rival if it matches this share of what the guessed one matches.
_RIVALRY = 0.5
# Two files may differ on an id that both have in this share of the joined rows, through typing.
_TOLERATED_DISAGREEMENT = 0.2
# This share of the labels may be dated before their decision, through typing too.
_TOLERATED_EARLY = 0.02


class LostOutcomes(NamedTuple):
    """Those of the labels that a fault kept from their decision."""

    ones: float
    zeros: float
    unknown: float


@frozen
class LabelAccount:
    join: LabelJoin
    near_misses: NearMisses | None
    lost: LostOutcomes


def check_labels(
    labels: Labels,
    evidence: JoinEvidence,
    layout: Layout,
    parameters: Parameters,
    *,
    must_match: bool,
) -> LabelAccount:
    matched = pl.concat([pl.Series(dtype=pl.Int32), *evidence.matched]).unique()
    _check_rivals(labels, evidence, len(matched))
    if not parameters.label_id:
        _check_witnesses(labels, evidence, layout)
    if must_match and labels.size and matched.is_empty():
        raise _no_match(labels, evidence)

    if evidence.too_early > max(_EXAMPLES, _TOLERATED_EARLY * len(matched)):
        raise InputError(
            f"{labels.files}: {evidence.too_early:,} labels are dated days before the decision "
            "with their id, so they seem to belong to earlier decisions that had the same id. "
            "Leave them out, or add a column that tells the two apart to --id. If only their "
            "dates are wrong, remove that column."
        )

    join = LabelJoin(len(matched), labels.size - len(matched), len(labels.unreadable))
    near = _near_misses(evidence, matched)
    is_orphan = ~pl.col(Field.LABEL).is_in(matched.implode())
    is_near = pl.col(Field.LABEL).is_in(near[Field.LABEL].implode())
    lost = _outcomes([labels.unreadable, *(one.rows.filter(is_near) for one in labels.sets)])
    if evidence.without_id:
        # The labels of decisions without an id, if they have any, are among the other orphans.
        others = _outcomes([one.rows.filter(is_orphan & ~is_near) for one in labels.sets])
        share = min(evidence.without_id / max(sum(others), 1), 1)
        lost = LostOutcomes(*(own + share * other for own, other in zip(lost, others, strict=True)))
    examples = near.select(Field.ID, "log_id").head(_EXAMPLES).rows()
    return LabelAccount(join, NearMisses(len(near), examples) if len(near) else None, lost)


def _near_misses(evidence: JoinEvidence, matched: pl.Series) -> pl.DataFrame:
    none = pl.DataFrame(schema={"log_id": pl.String, Field.LABEL: pl.Int32, Field.ID: pl.String})
    near = pl.concat([none, *evidence.near_misses])
    near = near.filter(~pl.col(Field.LABEL).is_in(matched.implode())).sort(Field.ID, "log_id")
    return near.unique(Field.LABEL, keep="first", maintain_order=True)


def _outcomes(parts: list[pl.DataFrame]) -> LostOutcomes:
    outcomes = pl.concat([pl.Series(dtype=pl.Int8), *(part[Field.OUTCOME] for part in parts)])
    ones = int(outcomes.sum())
    return LostOutcomes(ones, outcomes.count() - ones, outcomes.null_count())


def _check_rivals(labels: Labels, evidence: JoinEvidence, matched: int) -> None:
    for position, rival in enumerate(labels.rivals):
        found = [ids for at, ids in evidence.rival_matches if at == position]
        matching = pl.concat([rival.ids.clear(), *found]).unique().sort()
        if len(matching) and len(matching) >= _RIVALRY * min(matched, rival.guessed_ids):
            raise InputError(
                f"{labels.files}: the decision's id may be {rival.guessed!r}, but {rival.column!r} "
                f"holds ids of the log too, such as {quoted(matching.head(_EXAMPLES))}. "
                f"Say which: --label-id {rival.column} or --label-id {rival.guessed}."
            )


def _check_witnesses(labels: Labels, evidence: JoinEvidence, layout: Layout) -> None:
    for column in filter(looks_like_id, labels.witnesses):
        agreeing = evidence.witness_agreement[column, True]
        differing = evidence.witness_agreement[column, False]
        if differing > _TOLERATED_DISAGREEMENT * (agreeing + differing):
            own = " ".join(f"--label-id {name}" for name in layout.id_columns)
            raise InputError(
                f"{labels.files}: joined on {layout.roles[Role.ID]!r}, {differing:,} of "
                f"{agreeing + differing:,} labels have another {column!r} than their decision. If "
                f"that column names the decision, give --id {column}. To join as now, give {own}."
            )


def _no_match(labels: Labels, evidence: JoinEvidence) -> InputError:
    first = labels.sets[0]
    ids = first.rows[Field.ID].sort().head(_EXAMPLES)
    others = ["a --by column" if key not in list(Field) else key for key in first.keys[1:]]
    also = f" They are also matched on {', '.join(others)}." if others else ""
    return InputError(
        f"No label in {labels.files} matches a decision. Label ids look like {quoted(ids)}; the "
        f"log's look like {quoted(evidence.log_ids[:_EXAMPLES])}. Ids are compared as text, so 007 "
        f"is not 7.{also} Check --id and --label-id."
    )
