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


def possible_quantities(layout: Layout, parameters: Parameters) -> dict[int, Naming]:
    """By position, the --by columns that get ranges if they turn out to hold many numbers."""
    naming_things = {
        *layout.id_columns,
        *layout.details.values(),
        *layout.filters.values(),
        *layout.threshold_columns.values(),
        *parameters.cluster,
        *(layout.roles.get(role) for role in (Role.PREDICTED, Role.ACTUAL)),
    }
    return {
        at: naming_of(name)
        for at, (name, column) in enumerate(layout.segments.items())
        if name in parameters.by
        and not naming_things & {name, column}
        and naming_of(name) is not Naming.CODES
    }
