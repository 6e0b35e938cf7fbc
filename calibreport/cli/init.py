"""Starts a project: a commented calibreport.toml and, on request, a notebook and templates."""

import json
import os
import shutil
from pathlib import Path
from typing import Any

from calibreport.archive.writing import explaining_write_errors
from calibreport.errors import InputError, quoted
from calibreport.log.reading import planned
from calibreport.options.addresses import is_url
from calibreport.options.config import read_config
from calibreport.options.declaration import Group
from calibreport.options.parameters import OPTIONS, Parameters
from calibreport.origin import Role
from calibreport.resources import NOTEBOOK, TEMPLATES

_OWN_REPORT = {"notebook": "notebooks/audit.ipynb", "template": "templates"}
_EXAMPLES: dict[str, Any] = {
    "log": ["logs/*.csv"],
    "labels": ["labels/*.csv"],
    "confidence": "confidence",
    "correct": "correct",
    "threshold": 0.85,
    "target_error": 0.05,
    "timezone": "UTC",
    "by": ["queue"],
    "fail_on": "needs_attention",
    "min_labelled": 0.05,
    # A name in the settings would link the months of any log, so `init` sets none of its own.
    "name": "ticket-routing",
    "lang": "en",
    "organisation": "",
    "out": "reports",
}


def start_project(config: Path, options: dict[str, Any], *, own_report: bool) -> list[str]:
    """Returns what was done, line by line. It replaces no file."""
    if config.exists() and not own_report:
        raise InputError(f"{config} exists, and was left alone. Edit it, or move it away first.")
    done = []
    if config.exists():
        settings = read_config(config)
        lines = [f'{name} = "{path}"' for name, path in _OWN_REPORT.items() if name not in settings]
        if lines:
            done.append(f"Add to {config}: {'; '.join(lines)}")
    else:
        text = _config_text(config.parent, options, _OWN_REPORT if own_report else {})
        config.parent.mkdir(parents=True, exist_ok=True)
        config.write_text(text, encoding="utf-8")
        done.append(
            f"Wrote {config}. Set your threshold in it; "
            "the monthly job is: calibreport audit --month last"
        )
    if own_report:
        done += _copy_missing_files(config.parent)
    return done


def _copy_missing_files(project: Path) -> list[str]:
    notebook, templates = (project / path for path in _OWN_REPORT.values())
    originals = {notebook: NOTEBOOK}
    for file in sorted(TEMPLATES.rglob("*.*")):
        originals[templates / file.relative_to(TEMPLATES)] = file
    missing = [copy for copy in originals if not os.path.lexists(copy)]
    with explaining_write_errors(project):
        for copy in missing:
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(originals[copy], copy)
    if len(missing) == len(originals):
        return [f"Copied the notebook to {notebook} and the templates to {templates}."]
    kept = len(originals) - len(missing)
    return [
        *(f"Copied {copy}." for copy in missing),
        f"Files that exist were left alone: {kept}. For a new copy of one, move it away first.",
    ]


def _config_text(folder: Path, options: dict[str, Any], own_report: dict[str, str]) -> str:
    parameters = Parameters.of(options)
    settings = _given_settings(parameters, options, folder) | own_report
    lines = [
        "# Settings for calibreport. Flags override them, and paths are relative to this file."
    ]
    if parameters.log:
        found, spare = _look_at_log(parameters)
        settings = found | settings
        if spare:
            lines.append(f"# Other columns of the log, for `by` or `where`: {quoted(spare)}")
    for name, option in OPTIONS.items():
        is_known_from_log = parameters.log and option.group is Group.COLUMNS
        if name in settings:
            line = f"{name} = {_toml(settings[name])}"
        elif name in _EXAMPLES and not is_known_from_log:
            line = f"# {name} = {_toml(_EXAMPLES[name])}"
        else:
            continue
        meaning = "the log: files, folders or patterns" if name == "log" else option.help
        lines += ["", f"# {meaning[0].upper()}{meaning[1:]}.", line]
    return "\n".join(lines) + "\n"


def _given_settings(
    parameters: Parameters, options: dict[str, Any], folder: Path
) -> dict[str, Any]:
    def relative(path: str) -> str:
        return path if is_url(path) else Path(os.path.relpath(path, folder)).as_posix()

    settings = {name: value for name, value in parameters.to_dict().items() if name in options}
    for name, value in settings.items():
        if OPTIONS[name].is_path:
            settings[name] = relative(value) if isinstance(value, str) else [*map(relative, value)]
    if "month" in options:
        settings["month"] = options["month"]  # "last" must keep moving.
    return settings


def _look_at_log(parameters: Parameters) -> tuple[dict[str, str], list[str]]:
    """The columns that were recognised, by option, and the others."""
    with planned(parameters) as plan:
        layout, responses = plan.layout, plan.opened.logs[0].responses
        columns = plan.tables[0].header.columns
    # Roles that a service's answers fill, or that only serve review sheets, need no setting.
    unneeded = set(responses.roles) if responses else set()
    if layout.has(Role.CORRECT):
        unneeded.add(Role.PREDICTED)
    found = {role.value: column for role, column in layout.roles.items() if role not in unneeded}
    taken = {*layout.roles.values(), *layout.id_columns}
    taken.update(layout.classes.columns if layout.classes else ())
    return found, [column for column in columns if column not in taken]


def _toml(value: Any) -> str:
    """JSON's strings, numbers and lists are TOML's too."""
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{name} = {_toml(item)}" for name, item in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False)
