"""Why no threshold or cut-off is proven."""

from calibreport.statistics.certification import Obstacle
from calibreport.wording import Wording


def why_unproven(obstacle: Obstacle | None, _: Wording) -> str:
    """The reason, as the end of a sentence."""
    reasons: dict[Obstacle | None, str] = {
        Obstacle.TOO_FEW_LABELS: _("too few decisions were checked"),
        Obstacle.TOO_MANY_ERRORS: _("each one with enough checks lets more errors through"),
        Obstacle.NOT_PROVEN: _("some may, but it takes more checked decisions to be sure"),
        Obstacle.LABELS_MISSING: _("the decisions without a label could hold too many errors"),
        Obstacle.ROWS_LEFT_OUT: _("the rows that were left out could hold too many errors"),
    }
    return reasons[obstacle]
