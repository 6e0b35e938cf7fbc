"""What the page may say of its own making: names and fingerprints, never a local path."""

from base64 import b64encode
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from calibreport.analysis.results import Results
from calibreport.archive.folders import open_folder
from calibreport.errors import InputError
from calibreport.options.parameters import OPTIONS, Parameters
from calibreport.wording import Wording

MAX_LOGO_BYTES = 400_000
_LOGO_TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".svg": "image/svg+xml",
}
_NEVER_SHOWN = {"out", "rerun_of", "synthetic"}
_SHOWN_ELSEWHERE = {"log", "labels", "title", "notes", "organisation", "author", "logo"}


@dataclass(frozen=True)
class Rerun:
    created: str
    differences: list[tuple[str, str | None, str | None]]  # Option, then and now.
    inputs_changed: bool


def shown_parameters(parameters: Parameters) -> dict[str, str]:
    return {
        name: text
        for name, text in _shown(parameters.chosen()).items()
        if name not in _SHOWN_ELSEWHERE
    }


def compare_with_original(results: Results) -> Rerun | None:
    if results.parameters.rerun_of is None:
        return None
    original = open_folder(Path(results.parameters.rerun_of))
    before, after = original.parameters, results.parameters.chosen()
    then, now = _shown(before), _shown(after)
    names = [
        name for name in OPTIONS if name not in _NEVER_SHOWN and before.get(name) != after.get(name)
    ]
    fingerprints = {(file.role, file.sha256) for file in results.origin.inputs}
    return Rerun(
        created=original.date,
        differences=[(name, then.get(name), now.get(name)) for name in names],
        inputs_changed=fingerprints != {(file["role"], file["sha256"]) for file in original.inputs},
    )


def logo_address(path: str | None) -> str | None:
    """The logo as a data: address, so that the page fetches nothing."""
    if path is None:
        return None
    logo = Path(path)
    if (
        not logo.is_file()
        or logo.suffix.lower() not in _LOGO_TYPES
        or logo.stat().st_size > MAX_LOGO_BYTES
    ):
        raise InputError(
            f"--logo {path} must be a PNG, JPEG or SVG file of at most {MAX_LOGO_BYTES // 1000} kB."
        )
    return f"data:{_LOGO_TYPES[logo.suffix.lower()]};base64,{b64encode(logo.read_bytes()).decode()}"


def reasons(_: Wording) -> dict[str, str]:
    """Why rows are left out, by `LeftOut.reason`."""
    return {
        "failed_call": _("Failed call, with no answers"),
        "no_verdict": _("Answer that is neither right nor wrong"),
        "no_probability": _("Answer without probabilities"),
        "bad_line": _("Unreadable line"),
        "extra_fields": _("More fields than the header"),
        "bad_time": _("Missing or unreadable time"),
        "bad_confidence": _("Missing or unreadable confidence"),
        "out_of_range": _("Confidence out of range"),
        "bad_route": _("Unusable routing value"),
        "bad_weight": _("Unusable weight"),
        "bad_count": _("Unusable count"),
        "bad_outcome": _("Outcome that is neither yes nor no"),
        "no_prediction": _("Missing predicted class"),
        "unknown_level": _("Label that names an unknown level"),
        "contradiction": _("Contradictory outcomes"),
        "shared_label": _("One label for several decisions"),
    }


def _shown(options: dict[str, Any]) -> dict[str, str]:
    shown = {}
    for name, value in options.items():
        # A dict gives its names only: the values of extra parameters may be paths or secrets.
        parts = list(value) if isinstance(value, list | dict) else [value]
        if name in OPTIONS and name not in _NEVER_SHOWN:
            shown[name] = ", ".join(
                Path(part).name if OPTIONS[name].get("path") else str(part) for part in parts
            )
    return shown
