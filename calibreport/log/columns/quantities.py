"""Which segment columns may hold quantities, such as amounts, and not codes, such as store numbers.

Whole numbers look the same in both, so the column's name has the first say.
"""

import re
from enum import Enum, auto

from calibreport.log.columns.layout import Layout
from calibreport.log.columns.names import looks_like_id, words_of
from calibreport.options.parameters import Parameters
from calibreport.origin import Role

# As the last word of a name, these mean a thing that is known by number.
_CODES = re.compile(
    "(code|no|nr|num|number|zip|zipcode|postcode|sku|mcc|version|build|release|model|type|kind|"
    "category|class|label|status|segment|group|cluster|batch|queue|team|store|shop|branch|site|"
    "office|warehouse|region|zone|district|country|department|customer|client|user|account|agent|"
    "merchant|vendor|seller|supplier|tenant|product|device|machine|sensor|hospital|school|case|"
    "codigo|cp|modelo|tipo|categoria|clase|segmento|grupo|lote|cola|equipo|tienda|sucursal|"
    "oficina|almacen|zona|provincia|pais|cliente|usuario|cuenta|agente|proveedor|producto)"
)
_JOINED_ID = re.compile("(?:" + _CODES.pattern + ")(?:id|no|num|number|code)")
# Anywhere in a name, these mean that something is counted or measured.
_MEASURES = re.compile(
    "n|count|total|amount|price|cost|value|balance|income|age|len|length|size|width|height|weight|"
    "tokens?|words?|chars?|pages|items|quantity|qty|bytes|duration|latency|tenure|distance|score|"
    "ms|seconds|secs|minutes|hours|days|months|years|"
    "importe|precio|coste|monto|saldo|edad|longitud|tamano|cantidad|duracion|dias|palabras"
)
# These number things in the order of time, so neighbours may share a shock.
_SERIALS = re.compile(
    "day|date|week|month|conv|conversation|chat|thread|session|call|visit|order|ticket|doc|document|"
    "file|job|run|game|match|dia|fecha|semana|mes|conversacion|sesion|llamada|pedido|documento"
)
_CLOCK_WORDS = {"hour", "hr", "minute", "time", "hora", "minuto"}


class Naming(Enum):
    """What a column's name says of the numbers in it."""

    CODES = auto()
    QUANTITIES = auto()
    NOTHING = auto()


def naming_of(column: str) -> Naming:
    words = words_of(column)
    is_counted = words[0] in ("num", "number") and len(words) > 1  # As in num_retries.
    if looks_like_id(column) or _JOINED_ID.fullmatch(words[-1]):
        return Naming.CODES
    if is_counted or any(map(_MEASURES.fullmatch, words)):
        return Naming.QUANTITIES
    return Naming.CODES if _CODES.fullmatch(words[-1]) else Naming.NOTHING


def is_serial(column: str) -> bool:
    """Whether, by its name, it numbers days or the like. The hour of the day comes round again."""
    words = words_of(column)
    is_measured = naming_of(column) is Naming.QUANTITIES or _CLOCK_WORDS.intersection(words)
    return not is_measured and any(map(_SERIALS.fullmatch, words))


def possible_quantities(layout: Layout, parameters: Parameters) -> dict[int, Naming]:
    """By position, the segment columns that get ranges if they turn out to hold many numbers."""
    # Ranges would hide a number that has its own threshold, but they keep the blanks apart.
    own = layout.threshold_columns
    naming_things = {
        *layout.id_columns,
        *layout.details.values(),
        *layout.filters.values(),
        *(own[group.column] for group in parameters.threshold_for if group.value),
        *parameters.cluster,
        *(layout.roles.get(role) for role in (Role.PREDICTED, Role.ACTUAL)),
    }
    return {
        at: naming_of(name)
        for at, (name, column) in enumerate(layout.segments.items())
        if (name in parameters.by or name in own.values())
        and at != layout.class_segment
        and not naming_things & {name, column}
        and naming_of(name) is not Naming.CODES
    }
