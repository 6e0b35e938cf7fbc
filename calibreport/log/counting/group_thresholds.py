"""Which decisions the groups of --threshold-for are, on either engine."""

from collections.abc import Sequence
from dataclasses import replace

import narwhals as nw
import polars as pl

from calibreport.errors import InputError
from calibreport.log.columns.layout import Layout
from calibreport.log.decisions.outcomes import comparable
from calibreport.log.decisions.schema import Field, segment_field
from calibreport.log.decisions.values import as_class, as_key, as_number_class, spellings_of
from calibreport.options.group_thresholds import GroupThreshold
from calibreport.origin import Role
from calibreport.tally import Segmentation


def as_counted(given: Sequence[GroupThreshold], layout: Layout) -> tuple[GroupThreshold, ...]:
    """The groups with their columns and values spelt as those of the segments are."""
    return tuple(
        replace(
            group,
            column=layout.threshold_columns[group.column],
            value=as_key(pl.Series([group.value]))[0],
        )
        for group in given
    )


def is_member(group: GroupThreshold, layout: Layout) -> nw.Expr:
    """For one of the groups that `as_counted` gives."""
    if _is_of_classes(group.column, layout):
        spellings = _class_spellings([group.value], layout)
        return nw.col(Field.PREDICTED).fill_null("").is_in(sorted(spellings))
    position = list(layout.segments).index(group.column)
    return nw.col(segment_field(position)).fill_null("").is_in(spellings_of(group.value))


def absent_groups(
    groups: Sequence[GroupThreshold], segmentations: Sequence[Segmentation], layout: Layout
) -> tuple[GroupThreshold, ...]:
    """Those with no decision in the extract. One that is only spelt in another way is refused."""
    values = {one.column: one.values for one in segmentations}
    absent = []
    for group in groups:
        own = values.get(group.column)
        if own is None or group.value in own:
            continue
        if _is_of_classes(group.column, layout):
            if not _class_spellings([group.value], layout) & _class_spellings(own, layout):
                absent.append(group)
            continue
        spellings = spellings_of(group.value.casefold())
        for value in own:
            if value.casefold() in spellings:
                raise InputError(
                    f"--threshold-for {str(group)!r} matches no decision, because the log spells "
                    f"that value {value!r}. Give {str(replace(group, value=value))!r}."
                )
        absent.append(group)
    return tuple(absent)


def _class_spellings(names: list[str], layout: Layout) -> set[str]:
    """As the decisions may have these classes."""
    cells = pl.Series(names, dtype=pl.String)
    spellings = {*as_class(cells), *as_number_class(cells)}
    return spellings | {*comparable(as_class(cells))} if layout.classes else spellings


def _is_of_classes(name: str, layout: Layout) -> bool:
    """Predicted classes are compared as they are with true ones, so Spam is spam."""
    if name not in layout.segments:
        return True
    is_unasked = list(layout.segments).index(name) == layout.class_segment
    return is_unasked or layout.segments[name] == layout.roles.get(Role.PREDICTED)
