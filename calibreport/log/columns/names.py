"""The usual names of columns, and how a name is looked up in a file's header."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache

from calibreport.errors import InputError, did_you_mean, quoted
from calibreport.options.parameters import flag

_USUAL = {
    "confidence": "confidence conf confidence_score stated_confidence confianza certeza",
    "probability": "probability prob proba y_prob probabilidad",
    "correct": "correct is_correct was_correct correcto correcta es_correcto acierto",
    "predicted": "predicted prediction pred pred_label predicted_label predicted_class y_pred prediccion predicho "
    "etiqueta_predicha",
    "actual": "actual true_label actual_label true_class y_true ground_truth truth label labels expect expected "
    "real etiqueta etiqueta_real valor_real",
    "outcome": "outcome happened observed resultado ocurrio",
    "time": "ts timestamp time date datetime date_time created_at decided_at fecha fecha_hora marca_de_tiempo",
    "id": "id decision_id case_id request_id ticket_id uuid identificador id_decision",
    "label_time": "label_time label_ts label_date labelled_at labeled_at reviewed_at fecha_etiqueta fecha_revision",
    # One id may carry a decision for each of these.
    "question": "question question_name pregunta",
    "model": "model model_name llm modelo",
}
USUAL_NAMES = {role: frozenset(names.split()) for role, names in _USUAL.items()}
TRUTH_NAMES = USUAL_NAMES["correct"] | USUAL_NAMES["actual"] | USUAL_NAMES["outcome"]
ROW_NUMBER_NAMES = {"#", "fila", "index", "line", "row", "row_id", "row_number", "unnamed:_0"}
# The columns that a Jev table derives from each answer.
ANSWER_COLUMNS = ("question", "type", "predicted", "probability", "confidence")


@lru_cache(maxsize=4096)
def normalised(name: str) -> str:
    """A name without its letter case, accents or choice of word separator."""
    letters = "".join(
        sign for sign in unicodedata.normalize("NFKD", name) if not unicodedata.combining(sign)
    )
    return re.sub(r"[\s_-]+", "_", letters.strip().casefold())


def leaf_name(column: str) -> str:
    return normalised(column.rpartition(".")[2])


@dataclass(frozen=True)
class Header:
    """A file's column names, to look things up in."""

    file: str
    columns: Sequence[str]

    def matching(self, names: Collection[str]) -> list[str]:
        """Columns with one of the normalised names. The shallowest win, except where that could drop outcomes."""
        squeezed = {name.replace("_", "") for name in names}
        found = [
            column
            for column in self.columns
            if squeezed & {normalised(column).replace("_", ""), leaf_name(column).replace("_", "")}
        ]
        depth = min((column.count(".") for column in found), default=0)
        return [
            column
            for column in found
            if column.count(".") == depth or names is USUAL_NAMES["correct"]
        ]

    def lookup(self, name: str, option: str) -> str | None:
        exact = [column for column in self.columns if column == name]
        return self._only(exact or self.matching({normalised(name)}), option)

    def require(self, name: str, option: str) -> str:
        if column := self.lookup(name, option):
            return column
        hint = did_you_mean(name, self.columns)
        raise self.lacks(
            f"column {name!r}", f"{hint.strip()} Give one of them to {flag(option)}.".strip()
        )

    def usual(self, role: str, option: str | None = None) -> str | None:
        return self._only(self.matching(USUAL_NAMES[role]), option or role)

    def lacks(self, what: str, remedy: str) -> InputError:
        return InputError(
            f"{self.file} has no {what}. Its columns are {quoted(self.columns)}. {remedy}"
        )

    def _only(self, candidates: list[str], option: str) -> str | None:
        if len(candidates) > 1:
            remedy = (
                f"Choose one with {flag(option)}."
                if len(set(candidates)) > 1
                else "Rename all but one."
            )
            raise InputError(
                f"{self.file} has several columns that fit {flag(option)}: {quoted(candidates)}. {remedy}"
            )
        return candidates[0] if candidates else None
