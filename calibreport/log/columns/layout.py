"""How to read one table: its column for each role, and the cells that are asked of it."""

from collections.abc import Mapping
from dataclasses import field
from enum import StrEnum

from calibreport.frozen import frozen
from calibreport.log.columns.classes import ClassColumns
from calibreport.origin import TRUTH_ROLES, Mode, Role


class Detail(StrEnum):
    """A column that is read where a log has it, although no option of its own names it."""

    QUESTION = "question"
    MODEL = "model"
    CHOICE = "choice_index"  # Only a service's responses have it.
    LABEL_TIME = "label_time"


@frozen
class Layout:
    mode: Mode
    roles: Mapping[Role, str]  # The column of each role. For the id, see `id_columns`.
    id_columns: tuple[str, ...]
    details: Mapping[Detail, str]
    segments: Mapping[str, str]  # The column for each name that the report gives a segmentation.
    filters: Mapping[str, str]  # The column for each name given to --where.
    # The position among the segments of the predicted class, if it is there unasked.
    class_segment: int | None = None
    # Whether items of one record that have the same id are different decisions for certain.
    numbers_items: bool = False
    classes: ClassColumns | None = None  # Where the log has a probability for each class.
    # The name of the segmentation for each column that is given to --threshold-for.
    threshold_columns: Mapping[str, str] = field(default_factory=dict)

    def has(self, part: Role | Detail) -> bool:
        is_derived = part is Role.PREDICTED and self.classes is not None
        return is_derived or part in self.roles or part in self.details

    @property
    def stated_role(self) -> Role:
        if self.classes:
            return Role.PROBABILITIES
        return Role.CONFIDENCE if self.has(Role.CONFIDENCE) else Role.PROBABILITY

    @property
    def truth_role(self) -> Role | None:
        return next((role for role in TRUTH_ROLES if self.has(role)), None)

    @property
    def selection(self) -> dict[str, str]:
        """Every column to read, by the name that its cells have in a batch."""
        cells = {cell_of(role): column for role, column in self.roles.items() if role != Role.ID}
        cells |= {cell_of(detail): column for detail, column in self.details.items()}
        cells |= {id_cell(at): column for at, column in enumerate(self.id_columns)}
        cells |= {segment_cell(at): column for at, column in enumerate(self.segments.values())}
        cells |= {filter_cell(at): column for at, column in enumerate(self.filters.values())}
        if self.class_segment is not None:  # Its values are those of the predicted class.
            del cells[segment_cell(self.class_segment)]
        if self.classes:
            del cells[cell_of(Role.PROBABILITIES)]
            cells |= {class_cell(at): column for at, column in enumerate(self.classes.columns)}
            if self.classes.own_prediction:
                cells[OWN_PREDICTION_CELL] = self.classes.own_prediction
        return cells


# In a batch, cells go under these names, so that no name in a log can clash with one of ours.
OWN_PREDICTION_CELL = "own_prediction_cell"
CLASS_CELLS = "class_cell_"  # Only cells whose name starts like this may hold lists.


def cell_of(part: Role | Detail) -> str:
    return f"{part}_cell"


def id_cell(position: int) -> str:
    return f"id_cell_{position}"


def segment_cell(position: int) -> str:
    return f"segment_cell_{position}"


def class_cell(position: int) -> str:
    return f"{CLASS_CELLS}{position}"


def cluster_cell(position: int, part: int) -> str:
    return f"cluster_cell_{position}_{part}"


def filter_cell(position: int) -> str:
    return f"filter_cell_{position}"
