"""Finds the files that paths, folders and patterns name, and accounts for those it leaves out."""

# Unlike pathlib, os.path takes any unusable path for a missing one, and patterns are not paths.
# ruff: noqa: PTH110, PTH112, PTH113, PTH118, PTH120, PTH207

import glob
import os
import re
import shutil
import sys
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from calibreport.errors import InputError
from calibreport.frozen import frozen
from calibreport.log.sources.lakes import is_delta_commit, refuse_superseded_files
from calibreport.log.sources.scratch import cannot_copy, temporary_folder
from calibreport.options.naming import STANDARD_INPUT
from calibreport.origin import FileLeftOut, Omission

_LOG_SUFFIXES = {
    *(".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".jevl", ".parquet", ".xlsx"),
    *(".arrow", ".arrows", ".feather", ".ipc", ".zip"),
}
_PROJECT_SUFFIXES = {".toml", ".md", ".py", ".ipynb", ".j2", ".css", ".html", ".pdf", ".png", ".sh"}
_BACKUP_FILE = re.compile(r"(?i).*(~|\.(bak|backup|old|orig|tmp|part|swp|crdownload)(\.\d+)?)")
_BACKUP_FOLDER = re.compile(r"(?i)backups?|bak|copias?[-_ ]de[-_ ]seguridad")
# What file managers, browsers and people add to the name of a copy.
_COPY_MARK = re.compile(r"(?i)([-_. ]+(copy|copia|backup|bak|old|orig)( ?\d+)?| ?\(\d+\))+(?=\.)")
# Those of an audit, and those of a comparison.
_REPORT_FILES = (("parameters.json", "audit.json"), ("sides.json", "comparison.json"))
_NAMES_SHOWN = 5


@frozen
class FoundFile:
    path: Path
    name: str  # For messages: it includes the folders below the one that the user named.
    is_chosen: bool = True  # By its name or by a pattern, rather than found under a folder.
    address: object = None  # Where it came from, if it is a temporary copy.

    @property
    def identity(self) -> object:
        return self.address or self.path.resolve()


@frozen
class Found:
    files: list[FoundFile]
    left_out: list[FileLeftOut]


def find_files(patterns: Iterable[str], cleanup: ExitStack) -> Found:
    """Each file once, however often it is named. A pipe is copied, to be read more than once."""
    search = _Search()
    for pattern in patterns:
        if pattern in search.files:
            continue
        if pattern == STANDARD_INPUT or _is_pipe(pattern):
            search.files[pattern] = _copy_of_pipe(pattern, cleanup)
            continue
        try:
            search.expand(pattern)
        except OSError as error:
            raise InputError(
                f"Cannot read {error.filename}: {error.strerror}. Part of the log may be there, "
                "so make it readable or move it away."
            ) from None
    left_out = [entry for path, entry in search.left_out.items() if not search.has(path)]
    return Found(list(search.files.values()), left_out)


class _Search:
    def __init__(self) -> None:
        self.files: dict[object, FoundFile] = {}
        self.left_out: dict[Path, FileLeftOut] = {}
        self._folders: set[object] = set()
        self._matches = 0

    def has(self, path: Path) -> bool:
        return path.is_file() and _identity(path) in self.files

    def expand(self, pattern: str) -> None:
        path = Path(pattern)
        matches_before, left_out_before = self._matches, len(self.left_out)
        self._folders.clear()
        if os.path.isdir(path):
            self._walk(path, path)
        elif os.path.exists(path):
            self._add(path, path.parent)
        else:
            self._match(pattern)
        if self._matches > matches_before:
            return
        passed_over = list(self.left_out.values())[left_out_before:]
        if passed_over:
            raise holds_no_log(pattern, passed_over)
        raise InputError(
            f"No such file: {pattern}. "
            "Check the path; it may be a log, a folder of logs or a pattern."
        )

    def _match(self, pattern: str) -> None:
        """A pattern takes files of any type, but passes over what a folder would."""
        base = Path(os.path.dirname(re.split(r"[*?]", pattern)[0]))
        for folder in _glob(os.path.join(os.path.dirname(pattern), "")) or [base]:
            if os.path.isdir(folder) and not _first_omitted(folder, base):
                os.scandir(folder).close()  # A pattern is silent about a folder it cannot list.
                refuse_superseded_files(folder)
        for path in _glob(pattern):
            omitted = _first_omitted(path, base)
            if omitted:
                self._omit(*omitted)
            elif path.is_dir():
                self._walk(path, base)
            else:
                self._add(path, base)

    def _walk(self, folder: Path, base: Path) -> None:
        if _identity(folder) in self._folders:  # A link leads back to it.
            return
        self._folders.add(_identity(folder))
        entries = sorted(folder.iterdir())
        refuse_superseded_files(folder)
        for path in entries:
            omission = _omission(path)
            if omission:
                self._omit(path, omission)
            elif path.is_dir():
                self._walk(path, base)
            elif is_named_as_log(path):
                self._add(path, base, is_chosen=False)
            elif not path.exists():
                path.stat()  # Raises: the link is broken, and may have led to a folder of logs.
            elif path.suffix.lower() in _PROJECT_SUFFIXES:
                self._omit(path, Omission.NO_DATA)
            else:
                self._omit(path, Omission.UNKNOWN_TYPE)

    def _add(self, path: Path, base: Path, *, is_chosen: bool = True) -> None:
        self._matches += 1
        found = FoundFile(path, printable(path.relative_to(base).as_posix()), is_chosen)
        self.files.setdefault(_identity(path), found)

    def _omit(self, path: Path, omission: Omission) -> None:
        name = printable(path.name) + ("/" if path.is_dir() else "")
        self.left_out[path] = FileLeftOut(name, omission)


def holds_no_log(location: str, left_out: list[FileLeftOut]) -> InputError:
    names = ", ".join(one.name for one in left_out[:_NAMES_SHOWN])
    return InputError(
        f"{location} holds no file that is taken for a log, only {names}. "
        "If one of them is a log, name it by itself."
    )


def is_named_as_log(path: Path) -> bool:
    return not _LOG_SUFFIXES.isdisjoint(suffix.lower() for suffix in path.suffixes)


def files_consulted(paths: Iterable[Path]) -> list[Path]:
    """Of these files, those whose content a search may look at. Of the rest it needs the names."""
    consulted = []
    for path in paths:
        original = path.with_name(_original_name(path.name))
        if is_delta_commit(path):
            consulted.append(path)
        elif original != path and original.is_file():
            consulted += [path, original]
    return consulted


def printable(name: str) -> str:
    """A file's name, with any bytes that are no text replaced."""
    return os.fsencode(name).decode(errors="replace")


def _omission(path: Path) -> Omission | None:
    """Why a file or folder that the user did not name is passed over, whatever its type."""
    name = path.name
    is_partition = "=" in name
    if name.startswith((".", "_", "~")) and not is_partition:
        return Omission.HIDDEN
    if path.is_dir():
        if _BACKUP_FOLDER.fullmatch(name):
            return Omission.BACKUP
        is_report = any(all(os.path.isfile(path / file) for file in own) for own in _REPORT_FILES)
        return Omission.NO_DATA if is_report else None
    original = _original_name(name)
    if _BACKUP_FILE.fullmatch(name) or (original != name and _is_copy(path, original)):
        return Omission.BACKUP
    return None


def _original_name(name: str) -> str:
    return _COPY_MARK.sub("", name, count=1)


def _is_copy(path: Path, original: str) -> bool:
    """A name alone proves nothing: browsers also number the downloads of different months."""
    other = path.with_name(original)
    if not other.is_file() or path.stat().st_size > other.stat().st_size:
        return False
    with path.open("rb") as copy, other.open("rb") as whole:
        while piece := copy.read(2**20):
            if piece != whole.read(len(piece)):
                return False
    return True


def _first_omitted(path: Path, base: Path) -> tuple[Path, Omission] | None:
    """The outermost part of a match that would be passed over, below the pattern's fixed start."""
    part = base
    for name in path.relative_to(base).parts:
        part /= name
        omission = _omission(part)
        if omission:
            return part, omission
    return None


def _glob(pattern: str) -> list[Path]:
    # Only * and ? are wildcards: brackets are common in real folder names.
    matches = glob.glob(pattern.replace("[", "[[]"), recursive=True)
    return sorted(map(Path, matches))


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _is_pipe(path: str) -> bool:
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


def _copy_of_pipe(pattern: str, cleanup: ExitStack) -> FoundFile:
    copy = temporary_folder(cleanup) / "stdin"
    if pattern == STANDARD_INPUT:
        pipe = sys.stdin.buffer
    else:
        pipe = cleanup.enter_context(Path(pattern).open("rb"))  # noqa: SIM115
    try:
        with copy.open("wb") as file:
            shutil.copyfileobj(pipe, file)
    except OSError as error:
        raise cannot_copy("the piped log", error) from None
    return FoundFile(copy, "stdin")
