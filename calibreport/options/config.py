"""Reads options from `calibreport.toml`."""

import tomllib
from pathlib import Path
from typing import Any

from calibreport.errors import InputError
from calibreport.options.parameters import Parameters, anchored

CONFIG_FILE = "calibreport.toml"


def read_config(path: Path) -> dict[str, Any]:
    """The file's options, checked, with its paths (and the default reports folder) taken from where it lies."""
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        options = {"out": Parameters().out} | {
            key.replace("-", "_"): value for key, value in table.items()
        }
        Parameters.of(options)
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}. Check the path given to --config."
        ) from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8, as TOML must be. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Put text and paths in 'single quotes'."
        ) from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return anchored(options, path.parent)
