"""Rewrites all that is generated from the options in calibreport/options/parameters.py.

That is the Python signatures, the notebook's parameters cell and the table in docs/reference.md.
Run it after changing an option; a test fails until then.
"""

import ast
import json
import re
import textwrap
from pathlib import Path

import nbformat

from calibreport.options.declaration import FLAG_GROUPS, Group, Option
from calibreport.options.matchup import Side
from calibreport.options.parameters import OPTIONS, Parameters

ROOT = Path(__file__).parents[1]
API = ROOT / "calibreport" / "api" / "auditing.py"
SIGNATURES = ROOT / "calibreport" / "api" / "signatures.py"
NOTEBOOK = ROOT / "notebooks" / "audit.ipynb"
COMPARISON_NOTEBOOK = ROOT / "notebooks" / "compare.ipynb"
REFERENCE = ROOT / "docs" / "reference.md"

LINE_LENGTH = 100
TABLE_HEAD = "| Option | Meaning | Default |\n|---|---|---|\n"
MODULE = '''"""The keywords of `audit` and `Audit.save`, spelt out for editors and `help`.

tools/generate_options.py writes this file from `Parameters` and auditing.py. Do not edit it.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from datetime import date
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, Protocol

if TYPE_CHECKING:
    import polars as pl

    from calibreport.api.auditing import Audit
    from calibreport.pipeline.run import SavedReport


class SupportsArray(Protocol):
    def __array__(self) -> Any: ...


# A list, a numpy array, or a pandas, Polars or Arrow series.
Array = Collection[Any] | SupportsArray
# A dataframe, an Arrow table or stream, a DuckDB relation, a dict of columns or a list of records.
Data = Any


def audit(
    data: Any = None,
    truth: Array | None = None,
    /,
    *,
    config: str | PathLike[str] | None = None,
{audit_keywords}
) -> Audit:
    """{audit_help}
    """
    raise NotImplementedError


def mistakes(
    data: Any = None,
    truth: Array | None = None,
    /,
    *,
    config: str | PathLike[str] | None = None,
{mistakes_keywords}
) -> pl.DataFrame:
    """{mistakes_help}
    """
    raise NotImplementedError


def save(
    self: Any,
{save_out}
    *,
{save_keywords}
) -> SavedReport:
    """{save_help}
    """
    raise NotImplementedError
'''


def generated() -> dict[Path, str]:
    """What each file should hold."""
    return {
        SIGNATURES: signatures(),
        NOTEBOOK: notebook(NOTEBOOK),
        COMPARISON_NOTEBOOK: notebook(COMPARISON_NOTEBOOK),
        REFERENCE: reference(),
    }


def signatures() -> str:
    output = in_groups(Group.OUTPUT)
    return MODULE.format(
        audit_keywords=keywords(in_groups(*Group)),
        audit_help=docstring("audit", *Group),
        mistakes_keywords=keywords(in_groups(*set(Group) - {Group.OUTPUT})),
        mistakes_help=docstring("mistakes"),
        save_out=keywords([OPTIONS["out"]]),
        save_keywords=keywords([option for option in output if option.name != "out"]),
        save_help=docstring("save", Group.OUTPUT),
    )


def keywords(options: list[Option]) -> str:
    return "\n".join(
        f"    {option.name}: {annotation(option)} | None = {literal(default(option))},"
        for option in options
    )


def docstring(function: str, *groups: Group) -> str:
    """The function's own docstring in auditing.py, followed by its options."""
    nodes = ast.walk(ast.parse(API.read_text(encoding="utf-8")))
    functions = {node.name: node for node in nodes if isinstance(node, ast.FunctionDef)}
    lines = ast.get_docstring(functions[function]).splitlines()
    for group in groups:
        lines += ["", group.capitalize(), "-" * len(group)]
        for option in in_groups(group):
            remark = f", default {literal(default(option))}" if option.default else ""
            lines.append(f"{option.name} : {annotation(option)}{remark}")
            # A flag that the help mentions is a keyword here.
            meaning = re.sub(r"--([\w-]+)", lambda flag: keyword_of(flag[1]), option.help)
            for line in textwrap.wrap(f"{sentence(meaning)}.", LINE_LENGTH - 8):
                lines.append(f"    {line}")
    return textwrap.indent("\n".join(lines), "    ").lstrip()


def keyword_of(flag: str) -> str:
    return f"`{flag.replace('-', '_')}`"


def annotation(option: Option) -> str:
    types = [option.parser.accepts]
    if option.may_be_array:
        types.append("Array")
    if option.name == "labels":
        types.append("Data")
    if option.may_be_array and option.is_repeatable:
        types.append("Mapping[str, Array]")
    return " | ".join(types)


def default(option: Option) -> object:
    """The default for a signature, where an empty one is None and a list is a tuple."""
    value = Parameters().to_dict()[option.name]
    if value in ([], {}):
        return None
    return tuple(value) if isinstance(value, list) else value


def literal(value: object) -> str:
    return repr(value).replace("'", '"')


def notebook(path: Path) -> str:
    defaults = Parameters().to_dict()
    lines = []
    if path == COMPARISON_NOTEBOOK:
        lines += ["", "# Each side's own options", *(f"{side} = {{}}" for side in Side)]
    for group in Group:
        lines += ["", f"# {group.capitalize()}"]
        for option in in_groups(group):
            lines.append(f"{option.name} = {literal(defaults[option.name])}")
    # No option: it hands the kernel a Tally that the parent has already counted.
    lines.append("saved_tally = None")
    content = json.loads(path.read_text(encoding="utf-8"))
    for cell in content["cells"]:
        if "parameters" in cell["metadata"].get("tags", []):
            cell["source"] = "\n".join(lines[1:])
    return nbformat.writes(nbformat.from_dict(content)) + "\n"


def reference() -> str:
    table = TABLE_HEAD
    for option in in_groups(*FLAG_GROUPS):
        usage = f"{option.flag} {option.placeholder}".strip()
        meaning = sentence(option.help) + ("; repeatable" if option.is_repeatable else "")
        table += f"| `{usage}` | {meaning} | {option.shown_default} |\n"
    before, _, rest = REFERENCE.read_text(encoding="utf-8").partition(TABLE_HEAD)
    _, _, after = rest.partition("\n\n")
    return f"{before}{table}\n{after}"


def sentence(help: str) -> str:
    """The help with a capital letter, unless it starts by listing the values to type."""
    lists_values = re.match(r"\w+(, \w+)* or ", help)
    return help if lists_values else help[0].upper() + help[1:]


def in_groups(*groups: Group) -> list[Option]:
    return [option for option in OPTIONS.values() if option.group in groups]


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, encoding="utf-8", newline="\n")
