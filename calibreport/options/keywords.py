"""Shows the options as keywords of a function that takes them as `**options`."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

Declared = TypeVar("Declared", bound=Callable[..., Any])


def with_signature(declared: Declared) -> Callable[[Callable[..., Any]], Declared]:
    """Gives a function the signature and the docstring of `declared`.

    Editors and type checkers go by the annotations here, and `help` by the attributes set below.
    The function still receives only the keywords that were given, so a default never overrides
    a settings file.
    """

    def decorate(function: Any) -> Declared:
        function.__signature__ = inspect.signature(declared)
        function.__doc__ = declared.__doc__
        return cast(Declared, function)

    return decorate
