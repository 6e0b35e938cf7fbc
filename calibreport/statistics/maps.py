"""Applies a saved recalibration map. It needs numpy only, so that it can run beside a production system."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from calibreport.errors import InputError

MAP_FORMAT = 1


def recalibrate(confidence: Any, mapping: Mapping[str, Any] | str | os.PathLike[str]) -> Any:
    """The corrected confidence, for a number or an array from 0 to 1. `mapping` is recalibration.json, or its path."""
    saved = mapping if isinstance(mapping, Mapping) else json.loads(Path(mapping).read_bytes())
    if saved.get("format") != MAP_FORMAT:
        raise InputError(
            "This is not a recalibration map that this version knows. Use a report's recalibration.json."
        )
    stated = np.asarray(confidence, dtype=float)
    if ((stated.round(6) < 0) | (stated.round(6) > 1)).any():
        raise InputError(
            "A confidence lies outside 0 to 1. If yours run to 100, divide them by 100 first."
        )
    if saved["kind"] == "isotonic":
        corrected = np.interp(stated, saved["x"], saved["y"])
    else:
        inside = stated.clip(saved["clip"], 1 - saved["clip"])
        score = saved["intercept"] + saved["slope"] * np.log(inside / (1 - inside))
        corrected = np.exp(-np.logaddexp(0, -score))
    return corrected if corrected.ndim else float(corrected)
