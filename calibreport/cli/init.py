"""Starts a project: a commented calibreport.toml and, on request, its own notebook and templates."""

import json
import os
import shutil
from pathlib import Path
from typing import Any

from calibreport.errors import InputError, quoted
from calibreport.log.reading import open_log
from calibreport.options.declaration import Group
from calibreport.options.parameters import OPTIONS, Parameters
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
    "lang": "en",
    "organisation": "",
    "out": "reports",
}


def start_project(config: Path, options: dict[str, Any], *, own_report: bool) -> list[str]:
    """Returns what was done, line by line. It replaces no file."""
    targets = [config.parent / path for path in _OWN_REPORT.values()] if own_report else [config]
    if taken := [path for path in targets if path.exists()]:
        raise InputError(f"{taken[0]} exists, and was left alone. Edit it, or move it away first.")
    done = []
    if not config.exists():
        text = _config_text(config.parent, options, _OWN_REPORT if own_report else {})
        config.parent.mkdir(parents=True, exist_ok=True)
        config.write_text(text, encoding="utf-8")
        done.append(
            f"Wrote {config}. Set your threshold in it; the monthly job is: calibreport audit --month last"
        )
    elif own_report:
        done.append(
            f"Add to {config}: "
            + "; ".join(f'{name} = "{path}"' for name, path in _OWN_REPORT.items())
        )
    if own_report:
        notebook, templates = targets
        notebook.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(NOTEBOOK, notebook)
        shutil.copytree(TEMPLATES, templates, copy_function=shutil.copyfile)
        done.append(f"Copied the notebook to {notebook} and the templates to {templates}.")
    return done


def _config_text(folder: Path, options: dict[str, Any], own_report: dict[str, str]) -> str:
    parameters = Parameters.of(options)
    settings = {name: value for name, value in parameters.to_dict().items() if name in options}
    settings |= (
        {"month": options["month"]} if "month" in options else {}
    )  # "last" must keep moving.
    for name, value in settings.items():
        if OPTIONS[name].is_path:
            relative = [
                Path(os.path.relpath(path, folder)).as_posix()
                for path in ([value] if isinstance(value, str) else value)
            ]
            settings[name] = relative[0] if isinstance(value, str) else relative
    lines = [
        "# Settings for calibreport. Flags override them, and paths are relative to this file."
    ]
    if parameters.log:
        with open_log(parameters) as reader:
            layout, columns = reader.layout, reader.columns
        derived = {"probability", "route_on", "predicted"} if layout.mode == "jev" else set()
        found = {role: column for role, column in layout.roles.items() if role not in derived}
        found = {
            role: column
            for role, column in found.items()
            if role != "predicted" or "correct" not in found
        }
        settings = {"name": parameters.audit_name, **found, **settings}
        if spare := [column for column in columns if column not in layout.roles.values()]:
            lines.append(f"# Other columns of the log, for `by` or `where`: {quoted(spare)}")
    settings |= own_report
    for name, option in OPTIONS.items():
        if name in settings or (
            name in _EXAMPLES and not (parameters.log and option.group is Group.COLUMNS)
        ):
            value = _toml(settings.get(name, _EXAMPLES.get(name)))
            description = (
                "the log: files, folders or patterns" if option.group is Group.LOG else option.help
            )
            lines += [
                "",
                f"# {description[0].upper()}{description[1:]}.",
                f"{'' if name in settings else '# '}{name} = {value}",
            ]
    return "\n".join(lines) + "\n"


def _toml(value: Any) -> str:
    """JSON's strings, numbers and lists are TOML's too."""
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{name} = {_toml(item)}" for name, item in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False)
