"""Frozen dataclasses that are quick to define.

`dataclass(frozen=True)` compiles six methods for each class. For our two hundred classes that would
be a seventh of the kernel's loading: https://github.com/python/cpython/issues/109870. Here only
`__init__` is compiled, and all classes share the other methods.
"""

from collections.abc import Callable
from dataclasses import FrozenInstanceError, dataclass, field, fields
from functools import cache
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform

Defined = TypeVar("Defined")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(cls: type[Defined]) -> type[Defined]:
    """As `dataclass(frozen=True)`. A class keeps any of the shared methods that it already has."""
    # Otherwise the dataclass would work out its signature, to serve as its docstring.
    cls.__doc__ = cls.__doc__ or cls.__name__
    shared = {"__setattr__": _set_once, "__eq__": _equals, "__hash__": _hash, "__repr__": _repr}
    for name, method in shared.items():
        if getattr(cls, name) is getattr(object, name):
            setattr(cls, name, method)
    return dataclass(eq=False, repr=False)(cls)


def _set_once(self: Any, name: str, value: object) -> None:
    if name in self.__dict__ or name not in self.__dataclass_fields__:
        raise FrozenInstanceError(f"cannot assign to field {name!r}")
    self.__dict__[name] = value


def _equals(self: Any, other: Any) -> Any:
    if other.__class__ is not self.__class__:
        return NotImplemented
    compared = _compared(self.__class__)
    return compared(self) == compared(other)


def _hash(self: Any) -> int:
    return hash(_compared(self.__class__)(self))


def _repr(self: Any) -> str:
    shown = (f"{one.name}={getattr(self, one.name)!r}" for one in fields(self))
    return f"{type(self).__qualname__}({', '.join(shown)})"


@cache
def _compared(cls: Any) -> Callable[[object], object]:
    """Gives a tuple of the values that count. The class's name makes it one even of a single."""
    return attrgetter("__class__.__name__", *(one.name for one in fields(cls) if one.compare))
