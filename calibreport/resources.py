"""Where the notebook, the templates and the message catalogues live."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
# The wheel carries them inside the package; a checkout has them at its top level.
_ROOT = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent

NOTEBOOK = _ROOT / "notebooks" / "audit.ipynb"
COMPARISON_NOTEBOOK = _ROOT / "notebooks" / "compare.ipynb"
TEMPLATES = _ROOT / "templates"
LOCALES = _PACKAGE / "locales"
# Names the folder for temporary copies of a log. A kernel is given one that its parent removes,
# since a kernel that is killed removes nothing.
SCRATCH_VARIABLE = "CALIBREPORT_SCRATCH"
PAGE_TEMPLATE = "report.html.j2"
# The SHA-256 and name of every template of every release, as `sha256sum` prints them.
RELEASED_TEMPLATES = _PACKAGE / "report" / "released_templates.sha256"
