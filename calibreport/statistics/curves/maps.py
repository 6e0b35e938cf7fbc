"""Applies a saved recalibration map. It needs numpy only, so that it can run in production."""

import json
import os
from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import Any

import numpy as np

from calibreport.errors import InputError

MAP_FORMAT = 1
# As in an audit, a confidence such as 1.0000001 is float noise and not out of range.
_CONFIDENCE_DECIMALS = 6


class MapKind(StrEnum):
    LOGISTIC = "logistic"
    ISOTONIC = "isotonic"


def recalibrate(confidence: Any, mapping: Mapping[str, Any] | str | os.PathLike[str]) -> Any:
    """The corrected confidence, for a number or an array of any shape, from 0 to 1.

    `mapping` is the content of recalibration.json, or its path. An isotonic map joins its points
    (x, y) by straight lines. A logistic map gives expit(intercept + slope · logit p).
    """
    saved = mapping if isinstance(mapping, Mapping) else json.loads(Path(mapping).read_bytes())
    if saved.get("format") != MAP_FORMAT:
        raise InputError(
            "This is not a recalibration map that this version knows. "
            "Use a report's recalibration.json."
        )
    stated = np.asarray(confidence, dtype=float)
    rounded = stated.round(_CONFIDENCE_DECIMALS)
    if ((rounded < 0) | (rounded > 1)).any():
        raise InputError(
            "A confidence lies outside 0 to 1. If yours run to 100, divide them by 100 first."
        )
    if saved["kind"] == MapKind.ISOTONIC:
        corrected = np.interp(stated, saved["x"], saved["y"])
    else:
        inside = stated.clip(saved["clip"], 1 - saved["clip"])
        score = saved["intercept"] + saved["slope"] * np.log(inside / (1 - inside))
        corrected = np.exp(-np.logaddexp(0, -score))
    return corrected if corrected.ndim else float(corrected)
