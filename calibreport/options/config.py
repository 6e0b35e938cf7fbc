"""Reads options from `calibreport.toml`."""

import tomllib
from pathlib import Path
from typing import Any

from calibreport.errors import InputError
from calibreport.options.matchup import Side, side_options
from calibreport.options.parameters import OPTIONS, Parameters, anchored

CONFIG_FILE = "calibreport.toml"


def read_config(path: Path, *, has_sides: bool = False) -> dict[str, Any]:
    """The file's options, checked. Only a comparison `has_sides`: `current` and `candidate`.

    Its paths, and the default reports folder, are taken from the folder that the file is in.
    """
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        options = {"out": OPTIONS["out"].default} | _with_underscores(table)
        given = [side for side in Side if side in options]
        sides = {
            side: anchored(side_options(side, options.pop(side)), path.parent) for side in given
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
    options = anchored(options, path.parent)
    return options | {side.value: own for side, own in sides.items() if has_sides}


def _with_underscores(table: dict[str, Any]) -> dict[str, Any]:
    """A key may be spelt with hyphens, as its flag is."""
    options: dict[str, Any] = {}
    for key, value in table.items():
        name = key.replace("-", "_")
        if name in options and options[name] != value:
            raise InputError(f"{name} is set twice, to {options[name]!r} and {value!r}. Keep one.")
        options[name] = value
    return options
