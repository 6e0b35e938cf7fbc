"""Shows the options as keywords of a function that takes them as `**options`."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

Declared = TypeVar("Declared", bound=Callable[..., Any])


def with_signature(declared: Declared) -> Callable[[Callable[..., Any]], Declared]:
    """Gives a function the signature of `declared`, and appends its docstring.

    Editors and type checkers go by the annotations here, and `help` by the attributes set below.
    The function still receives only the keywords that were given, so a default never overrides
    a settings file.
    """

    def decorate(function: Any) -> Declared:
        function.__signature__ = inspect.signature(declared)
        function.__doc__ = f"{inspect.getdoc(function)}\n\n{inspect.getdoc(declared)}"
        return cast(Declared, function)

    return decorate
