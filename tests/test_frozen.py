"""`frozen` against the standard library's frozen dataclass."""

import pickle
from dataclasses import FrozenInstanceError, asdict, dataclass, field, replace
from functools import cached_property
from itertools import product

import pytest

from calibreport.frozen import frozen


def defined_by(decorator):
    @decorator
    class Point:
        x: float
        note: str = field(default="", compare=False)

        @cached_property
        def double(self):
            return [2 * self.x]

    @decorator
    class Raised(Point):
        z: int = 0

    return [Point(1), Point(1, "a"), Point(2), Raised(1), Raised(1, "b"), Raised(1, z=3)]


@frozen
class Plain:
    name: str


def test_it_compares_hashes_and_prints_alike():
    def behaviour(items):
        pairs = [(a == b, len({a, b})) for a, b in product(items, repeat=2)]
        return pairs, [(repr(one), asdict(replace(one, x=5)), one == 1) for one in items]

    assert behaviour(defined_by(frozen)) == behaviour(defined_by(dataclass(frozen=True)))


@pytest.mark.parametrize("name", ["x", "note", "new"])
def test_nothing_can_be_assigned(name):
    for one in defined_by(frozen):
        with pytest.raises(FrozenInstanceError):
            setattr(one, name, 0)
        assert one.double is one.double


def test_it_survives_pickling():
    assert pickle.loads(pickle.dumps(Plain("a"))) == Plain("a") != Plain("b")
