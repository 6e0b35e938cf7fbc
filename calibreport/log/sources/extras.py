"""What to say when an optional library is missing, or fails."""

from calibreport.errors import InputError
from calibreport.options.addresses import without_secrets

# Enough for a library's reason and its hint, without the whole query that it may repeat.
_LONGEST_REASON = 400


def missing_extra(what: str, extra: str) -> InputError:
    return InputError(
        f'Reading {what} needs the {extra} extra. Install it: pip install "calibreport[{extra}]", '
        f'or in a clone pip install ".[{extra}]"'
    )


def reason_of(error: BaseException) -> str:
    """A library's message, on one line and safe to show."""
    message = without_secrets(str(error) or type(error).__name__)
    return " ".join(message.split())[:_LONGEST_REASON].rstrip(".?")
