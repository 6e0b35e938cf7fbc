"""The files that record a run, beside its report."""

from typing import Any

from calibreport.archive.folders import (
    AUDIT_FILE,
    CORRECTION_FILE,
    PARAMETERS_FILE,
    SUMMARY_FILE,
    as_json,
    run_record,
)
from calibreport.archive.reruns import standing_of_new_run


def record_files(
    about: dict[str, Any], parameters: dict[str, Any], documents: dict[str, str]
) -> dict[str, bytes]:
    """The files' contents, by name. `about` is what the notebook hands over."""
    audit = about["audit"]
    standing = standing_of_new_run(parameters, audit)
    run = run_record(audit["name"], audit["period"], about["date"], standing, parameters, documents)
    run |= {"inputs": audit["origin"]["inputs"], "headline": _headline(audit, about["answer"])}
    files = {
        AUDIT_FILE: as_json(audit),
        PARAMETERS_FILE: as_json(run),
        SUMMARY_FILE: about["markdown"].encode(),
    }
    if audit["remedy"]["map"]:
        files[CORRECTION_FILE] = as_json(audit["remedy"]["map"])
    return files


def _headline(audit: dict[str, Any], answer: dict[str, Any]) -> dict[str, Any]:
    """The figures that the index shows."""
    routing = audit["routing"]
    sides = routing["sides"]
    return {
        "verdict": audit["verdict"],
        "ece": audit["ece"],
        "ece_interval": audit["ece_interval"],
        "threshold": routing["threshold"],
        "cut_offs": sides and [sides["passed"]["cut_off"], sides["flagged"]["cut_off"]],
        "error_rate": routing["error_rate"],
        "error_interval": routing["error_interval"],
        "critical": answer["critical"],  # Every folder of format 1 has it here.
        "answer": answer,
    }
