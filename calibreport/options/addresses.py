"""Logs that are named by a URL, and the secrets that a URL may not hold.

An address is stored with every audit, so one with a password is refused before anything repeats it.
"""

import os
import re
from urllib.parse import parse_qsl, unquote

from calibreport.errors import InputError

# fsspec chains protocols with two colons. One letter would be a drive of Windows.
_URL = re.compile(r"(?i)[a-z][a-z0-9+.-]+(::[a-z].*)?://")
# SQLAlchemy adds its driver's name, as in postgresql+psycopg://.
_POSTGRES = re.compile(r"(?i)postgres(ql)?(\+\w+)?://")
_DATABASE_FILE = re.compile(r"(?i)(sqlite3?|duckdb)(\+\w+)?:///?")
# People paste passwords unescaped, so all up to the last @ may be one. A number and a slash are
# a port, except in PostgreSQL, whose path has no use for an @. pathlib makes one slash of two.
_PASSWORD = re.compile(
    r"(?i)(?P<start>postgres[\w+]*:/+[^/:\s]*:|[a-z][a-z0-9+.-]+://?[^/:\s]*:(?!\d+/)).*@"
)
# The same without a scheme, as in me:secret@host/shop. C:\ and C:/ start a path.
_BARE_PASSWORD = re.compile(
    r"(?i)(?P<start>(?<![^\s='\"])(//)?(?![a-z]:[/\\])[^/\\:\s]*:(?!//)).+@"
)
_PASSWORD_KEYWORD = re.compile(r"(?i)(?P<start>\b(password|pwd)\s*=\s*)('[^']*'|[^\s&;]+)")
_CONNECTION_KEYWORD = re.compile(r"(?i)\b(host|hostaddr|dbname|server)=")
# Elsewhere a question mark is a wildcard, unless a setting follows it.
_QUERY_STRING = re.compile(r"(?i)(?P<start>\bhttps?:/+[^?]*\?|\w\w:/+[^?]*\?(?=[^/]*=)).*")
_WEB_TOKEN = re.compile(r"(?i)(?P<start>\bhttps?:/+)[^/\s]*@")
_PLACE_SETTINGS = ("host", "hostaddr", "port", "service", "options")
_HARMLESS_SETTINGS = {
    *(*_PLACE_SETTINGS, "user", "dbname", "passfile"),
    *("sslmode", "sslrootcert", "sslcert", "sslkey", "channel_binding", "gssencmode"),
    *("connect_timeout", "application_name", "target_session_attrs"),
}
_SECRET_VARIABLE = re.compile(r"(?i).*(PASSWORD|SECRET|TOKEN|_KEY).*")
# A shorter value would be found in ordinary words.
_SHORTEST_SECRET = 6
_REMEDY = (
    "It would be stored with the audit, so take it out. PostgreSQL reads the password from "
    "PGPASSWORD or ~/.pgpass, and S3 its keys from AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY or "
    "~/.aws. Other stores have variables of their own."
)


def is_url(location: str) -> bool:
    return _URL.match(location) is not None


def is_postgres(location: str) -> bool:
    return _POSTGRES.match(location) is not None


def usual_spelling(location: str) -> str:
    """SQLAlchemy's URLs, as the path of the file or as PostgreSQL's own URL; file:// as a path."""
    if location.startswith("file:///"):
        from urllib.request import url2pathname

        return url2pathname(location.removeprefix("file://"))
    for pattern, start in ((_DATABASE_FILE, ""), (_POSTGRES, "postgresql://")):
        if match := pattern.match(location):
            return start + location[match.end() :]
    return location


def database_name(url: str) -> str | None:
    """None if a PostgreSQL URL leaves it to the environment."""
    address, _, settings = url.partition("://")[2].partition("?")
    return dict(parse_qsl(settings)).get("dbname") or unquote(address.partition("/")[2]) or None


def server_of(url: str) -> str:
    """What in a PostgreSQL URL says where its tables are, and not who asks, or how."""
    address, _, settings = url.partition("://")[2].partition("?")
    host = address.partition("/")[0].rpartition("@")[2].lower().removesuffix(":5432")
    named = sorted(value for name, value in parse_qsl(settings) if name in _PLACE_SETTINGS)
    return " ".join([host, *named])


def refuse_secrets(value: object, option: str, *, is_path: bool) -> None:
    """Check an option's value as it was given. The message does not repeat it."""
    if isinstance(value, list | tuple):
        for item in value:
            refuse_secrets(item, option, is_path=is_path)
    elif isinstance(value, str | os.PathLike | dict):
        text = os.fsdecode(value) if isinstance(value, os.PathLike) else str(value)
        is_address = is_path and ":/" in text
        is_bare = is_path and _BARE_PASSWORD.match(text) and not os.path.exists(text)  # noqa: PTH110
        if is_bare or _holds_password(text) or (is_address and _may_hold_secret(text)):
            raise InputError(
                f"{option} has an address that may hold a password or a token. {_REMEDY}"
            )


def without_secrets(message: str) -> str:
    """A library's message, less any secret that it repeats from an address or the environment."""
    for name, value in os.environ.items():
        if _SECRET_VARIABLE.fullmatch(name) and len(value.strip()) >= _SHORTEST_SECRET:
            message = message.replace(value.strip(), "…")
    for pattern in (_PASSWORD, _WEB_TOKEN, _PASSWORD_KEYWORD, _QUERY_STRING):
        message = pattern.sub(r"\g<start>…", message)
    return " ".join(_BARE_PASSWORD.sub(r"\g<start>…", word) for word in message.split(" "))


def _holds_password(text: str) -> bool:
    """For any text, which may well have a link with a query string in it."""
    words = [word for word in text.split() if ":/" in word]
    has_address = bool(words) or _CONNECTION_KEYWORD.search(text) is not None
    has_keyword = has_address and _PASSWORD_KEYWORD.search(text) is not None
    return has_keyword or any(map(_PASSWORD.search, words))


def _may_hold_secret(location: str) -> bool:
    """For a path. A token goes by any name, so only settings known to be harmless pass."""
    if _PASSWORD.search(location) or _WEB_TOKEN.search(location):
        return True
    if is_postgres(location):
        settings = parse_qsl(location.partition("?")[2], keep_blank_values=True)
        return any(name not in _HARMLESS_SETTINGS for name, _value in settings)
    return _QUERY_STRING.search(location) is not None
