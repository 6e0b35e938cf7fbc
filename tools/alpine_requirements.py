"""Prints what to install on Alpine: the dependencies, with WeasyPrint in place of PlutoPrint.

PlutoPrint has no wheels for Alpine's C library, and no marker can tell pip so.
"""

import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))
for requirement in project["project"]["dependencies"]:
    if requirement.startswith("weasyprint"):
        print(requirement.partition(";")[0])
    elif not requirement.startswith("plutoprint"):
        print(requirement)
