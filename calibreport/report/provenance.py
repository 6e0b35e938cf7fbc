"""What the page may say of its own making: names and fingerprints, never a local path."""

from base64 import b64encode
from dataclasses import asdict
from pathlib import Path

from calibreport.analysis.results import Results
from calibreport.archive.folders import Standing, open_folder
from calibreport.archive.reruns import inputs_differ, standing_of_new_run
from calibreport.archive.site import shareable_options
from calibreport.errors import InputError
from calibreport.options.parameters import OPTIONS, Parameters
from calibreport.privacy import filters_of, thresholds_of
from calibreport.report.differences import (
    NEVER_SHOWN,
    Rerun,
    difference_sentence,
    differences,
    option_text,
)
from calibreport.shareable import filters_text
from calibreport.wording import Wording

# The page is meant for e-mail, and stays under a megabyte with a logo of this size.
_MAX_LOGO_BYTES = 400_000
_LOGO_TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".svg": "image/svg+xml",
}
_SHOWN_ELSEWHERE = {"log", "labels", "title", "notes", "organisation", "author", "logo"}


def shown_parameters(parameters: Parameters) -> dict[str, str]:
    """The options for the list of sources."""
    return {
        name: option_text(name, value)
        for name, value in parameters.chosen().items()
        if name in OPTIONS and name not in NEVER_SHOWN | _SHOWN_ELSEWHERE
    }


def compare_with_original(results: Results) -> Rerun | None:
    """How a re-run differs from the audit that it repeats.

    It takes the whole results, since two withheld filters would look the same.
    """
    if results.parameters.rerun_of is None:
        return None
    original = open_folder(Path(results.parameters.rerun_of))
    then, now = original.parameters, results.parameters.chosen()
    names = [name for name in OPTIONS if then.get(name) != now.get(name)]
    shown_now = now | {
        "where": filters_text(filters_of(results)) or None,
        "threshold_for": thresholds_of(results.parameters.threshold_for, results),
    }
    words = Wording(results.parameters.lang)
    changed = differences(shareable_options(original), shown_now, names, words)
    return Rerun(
        original.date,
        changed,
        [difference_sentence(one, words) for one in changed],
        inputs_changed=inputs_differ(original.inputs, map(asdict, results.origin.inputs)),
        is_what_if=standing_of_new_run(now, results.to_dict()) is Standing.WHAT_IF,
    )


def logo_address(path: str | None) -> str | None:
    """The logo as a data: address, so that the page fetches nothing."""
    if path is None:
        return None
    logo = Path(path)
    media_type = _LOGO_TYPES.get(logo.suffix.lower())
    if media_type is None or not logo.is_file() or logo.stat().st_size > _MAX_LOGO_BYTES:
        most = f"{_MAX_LOGO_BYTES // 1000} kB"
        raise InputError(f"--logo {path} must be a PNG, JPEG or SVG file of at most {most}.")
    return f"data:{media_type};base64,{b64encode(logo.read_bytes()).decode()}"
