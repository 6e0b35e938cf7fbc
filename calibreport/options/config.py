"""Reads options from `calibreport.toml`."""

import tomllib
from pathlib import Path
from typing import Any

from calibreport.errors import InputError
from calibreport.options.parameters import OPTIONS, Parameters, anchored

CONFIG_FILE = "calibreport.toml"


def read_config(path: Path) -> dict[str, Any]:
    """The file's options, checked.

    Its paths, and the default reports folder, are taken from the folder that the file is in.
    """
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        options = {"out": OPTIONS["out"].default} | _with_underscores(table)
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


def _with_underscores(table: dict[str, Any]) -> dict[str, Any]:
    """A key may be spelt with hyphens, as its flag is."""
    options: dict[str, Any] = {}
    for key, value in table.items():
        name = key.replace("-", "_")
        if name in options and options[name] != value:
            raise InputError(f"{name} is set twice, to {options[name]!r} and {value!r}. Keep one.")
        options[name] = value
    return options
