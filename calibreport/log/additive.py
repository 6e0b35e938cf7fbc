"""Evidence that adds up field by field, so that each batch can return its own."""

from typing import Self


class Additive:
    """For a dataclass whose fields all have `+`."""

    def __add__(self, other: Self) -> Self:
        return type(self)(**{name: own + vars(other)[name] for name, own in vars(self).items()})
