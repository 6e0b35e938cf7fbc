"""The usual names of columns."""

import re
import unicodedata
from functools import lru_cache

_USUAL = {
    "confidence": "confidence conf confidence_score stated_confidence confianza certeza",
    "probability": "probability prob proba y_prob probabilidad",
    "correct": "correct is_correct was_correct correcto correcta es_correcto acierto",
    "predicted": "predicted prediction pred pred_label predicted_label predicted_class y_pred "
    "prediccion predicho etiqueta_predicha",
    "actual": "actual true_label actual_label true_class y_true ground_truth truth label labels "
    "expect expected real etiqueta etiqueta_real valor_real",
    "outcome": "outcome happened observed resultado ocurrio",
    "time": "ts timestamp time date datetime date_time created_at decided_at fecha fecha_hora "
    "marca_de_tiempo",
    "id": "id decision_id case_id request_id ticket_id uuid identificador id_decision",
    "label_time": "label_time label_ts label_date labelled_at labeled_at reviewed_at "
    "fecha_etiqueta fecha_revision",
    # One id may carry a decision for each of these.
    "question": "question question_name pregunta",
    "model": "model model_name llm modelo",
    "choice_index": "choice_index",
}
# These count only where no column has one of the names above, so they never make a rival for it.
_FURTHER = {
    "confidence": "confidence_level confidence_value pred_confidence prediction_confidence "
    "predicted_confidence model_confidence certainty max_prob max_proba max_probability top_prob "
    "top_probability top1_prob p_top",
    "probability": "y_pred_proba y_pred_prob y_proba y_probability pred_prob pred_proba "
    "pred_probability predicted_prob predicted_proba predicted_probability prediction_probability "
    "predict_proba probability_score probabilidad_predicha",
    "correct": "correctness exact_match prediction_correct",
    "predicted": "predictions y_hat y_predicted pred_class prediction_label predicted_answer "
    "predicted_category model_answer model_prediction clase_predicha",
    "actual": "gold gold_label gold_answer gold_class correct_answer correct_label true_answer "
    "expected_answer expected_label actual_class observed_class target_label y_test y_actual gt "
    "gt_label human_label clase_real",
    "outcome": "actual_outcome observed_outcome occurred",
}
USUAL_NAMES = {role: frozenset(names.split()) for role, names in _USUAL.items()}
FURTHER_NAMES = {role: frozenset(names.split()) for role, names in _FURTHER.items()}
STATED_NAMES = USUAL_NAMES["confidence"] | USUAL_NAMES["probability"]
TRUTH_NAMES = USUAL_NAMES["correct"] | USUAL_NAMES["actual"] | USUAL_NAMES["outcome"]
# Beside class probabilities, these also name the true class.
TRUE_CLASS_NAMES = frozenset(
    ["obs", "gold", "gold_label", "target", "true", "y", "y_test", "reference", "actual_class"]
)
# These may as well name the system's answer, as in the output of a Hugging Face pipeline.
EITHER_SIDE_NAMES = frozenset(["label", "labels", "etiqueta"])
PREDICTED_WORDS = re.compile("pred|hat|model|output|guess|chosen|response|extracted|top")

# With --each, the column that holds an entry's name, or an item's position in its list.
ITEM_KEY = "key"

_ID_WORDS = {"id", "uuid", "guid", "key", "ref", "identificador"}
_RESULT_WORDS = {"class", "gold", "true", "target", "score", "pct", "band", "bucket", "decile"}
_RESULT_WORDS |= (
    {"error", "loss", "verdict", "logprob"} | STATED_NAMES | TRUTH_NAMES | USUAL_NAMES["predicted"]
)
# These may as well describe the case, as in ticket_class, target_language or credit_score.
_DOUBTFUL_WORDS = {"class", "target", "score", "pct", "band", "bucket", "decile", "real"}
_DOUBTFUL_WORDS |= {"expected", "result", "status", "final", "resolution", "reason", "points"}
_ROW_NUMBERS = {"#", "fila", "index", "row", "row_id", "row_number", "unnamed:_0"}
# The starts of words that tell of the export or the review, and not of the decision.
_BOOKKEEPING_WORD = re.compile(
    "export|extracted|snapshot|dump|ingest|loaded|synced|inserted|updated|modified|review|annotat"
)
# Who checked a decision, or how. "Verified" or "grade" alone may as well describe the case.
_REVIEW = re.compile(
    r"(^|_)(qa|qc|(checker|verifier|label+er|auditor|rater|grader|judge|evaluator|assessor|"
    r"validator|adjudicator|moderator|inspector)s?|audit(ed)?|"
    r"(checked|verified|label+ed|rated|graded|judged|evaluated|assessed|validated|adjudicated|"
    r"moderated|inspected|corrected|confirmed|approved|resolved|closed)_?(by|at|on)|"
    r"(revis|audit)or(a|es|ia)?|(revis|audit|anot|etiquet)ad[oa]|control_(de_)?calidad|"
    r"(anot|etiquet|verific|evalu|calific|valid|comprob|moder)ador(a|es)?|"
    r"(verificad|evaluad|calificad|validad|comprobad|corregid|aprobad|confirmad)[oa]_?por)\d*(_|$)"
)


@lru_cache(maxsize=4096)
def normalised(name: str) -> str:
    """A name without its letter case, accents or choice of word separator."""
    signs = unicodedata.normalize("NFKD", name)
    letters = "".join(sign for sign in signs if not unicodedata.combining(sign))
    return re.sub(r"[\s_-]+", "_", letters.strip().casefold())


def leaf_name(column: str) -> str:
    """The last part of a dotted name."""
    return normalised(column.rpartition(".")[2])


def looks_like_id(column: str) -> bool:
    return bool(_ID_WORDS.intersection(words_of(column)))


def is_bookkeeping(column: str) -> bool:
    """Whether two copies of one decision may be expected to differ in this column."""
    if normalised(column) in _ROW_NUMBERS or column.startswith("__index_level_"):
        return True
    # In a log of product reviews, review_id is the decision's own.
    is_stamp = any(_BOOKKEEPING_WORD.match(word) for word in words_of(column))
    return is_stamp and normalised(column) != "review_id"


def tells_of_the_review(column: str) -> bool:
    """Whether, by its name, a column was filled in after the decision."""
    return is_bookkeeping(column) or bool(_REVIEW.search("_".join(words_of(column))))


def tells_of_the_result(column: str) -> bool:
    """Whether a column is, by its name, a class, a form of the stated value or of the outcome."""
    return bool(_RESULT_WORDS.intersection(words_of(column))) and not looks_like_id(column)


def tells_the_result(column: str) -> bool:
    """As `tells_of_the_result`, but only where the name leaves no doubt."""
    if leaf_name(column) in TRUTH_NAMES | TRUE_CLASS_NAMES | FURTHER_NAMES["actual"]:
        return True
    return bool((_RESULT_WORDS - _DOUBTFUL_WORDS).intersection(words_of(column)))


def may_tell_of_the_result(column: str) -> bool:
    return any(word.rstrip("0123456789") in _DOUBTFUL_WORDS for word in words_of(column))


def may_be_stated(column: str) -> bool:
    return bool((STATED_NAMES | {"p", "score", "logprob"}).intersection(words_of(column)))


def words_of(column: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|\.", "_", column)
    return normalised(spaced).split("_")
