"""The user's own templates: which of them apply, and how a fault in one is reported."""

import hashlib
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from jinja2 import (
    BaseLoader,
    ChoiceLoader,
    Environment,
    FileSystemLoader,
    PrefixLoader,
    TemplateNotFound,
    TemplateSyntaxError,
)
from jinja2.loaders import split_template_path
from jinja2.meta import find_undeclared_variables
from jinja2.nodes import FromImport, Macro, Name

from calibreport.errors import InputError
from calibreport.resources import RELEASED_TEMPLATES, TEMPLATES

# The name under which a single file is loaded, so that it can extend a template of its own name.
SINGLE_FILE = "own.html.j2"


class _OwnLoader(BaseLoader):
    """Loads from --template, which is a folder or a single file."""

    def __init__(self, own: Path) -> None:
        self._own = own

    def get_source(
        self, environment: Environment, template: str
    ) -> tuple[str, str, Callable[[], bool] | None]:
        if self._own.is_dir():
            path = self._own.joinpath(*split_template_path(template))
            source = _read(path) if path.is_file() else None
            # A copy that nobody has edited holds no choice of the user's, so it follows upgrades.
            if source is not None and not _is_as_released(template, source):
                return source, str(path), None
        elif template == SINGLE_FILE:
            return _read(self._own), str(self._own), None
        raise TemplateNotFound(template)


def template_loader(own: str | None) -> BaseLoader:
    """The user's templates first. The built-in ones can always be reached as "calibreport/…"."""
    built_in = FileSystemLoader(TEMPLATES)
    overrides = [_OwnLoader(Path(own))] if own else []
    return ChoiceLoader([*overrides, built_in, PrefixLoader({"calibreport": built_in})])


@contextmanager
def explaining_faults(own: str | None, sections: Environment | None = None) -> Iterator[None]:
    """Make an InputError of whatever a template of the user's raises. Our own faults pass.

    Given the environment of the sections, it also names the other copies that are out of date.
    """
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        # Jinja puts each template's file and line into the traceback.
        frames = traceback.extract_tb(error.__traceback__)
        theirs = [frame for frame in frames if own and _is_template_in(own, frame.filename)]
        if not own or not theirs:
            raise
        path, line = Path(theirs[-1].filename), theirs[-1].lineno
        reason = str(error).rstrip(".")
        if isinstance(error, TemplateNotFound):
            reason = f"there is no template {error.name!r}"
        lines = [
            f"--template {path}, line {line}, cannot be used: {reason}. {_remedy(path, Path(own))}"
        ]
        stale = _stale_copies(Path(own), sections) if sections else {}
        if stale.keys() - {path}:
            lines.append("These copies use names that templates are not given:")
            lines += [f"  {copy}: {', '.join(names)}" for copy, names in stale.items()]
        raise InputError("\n".join(lines)) from None


def _stale_copies(own: Path, sections: Environment) -> dict[Path, list[str]]:
    """Each edited section that needs variables which neither all sections nor its original get."""
    stale = {}
    for original in sorted([*TEMPLATES.glob("sections/*.j2"), *TEMPLATES.glob("*.md.j2")]):
        name = original.relative_to(TEMPLATES).as_posix()
        given = _needed_variables(_read(original), sections)
        # A copy with a fault of another kind is reported when its turn comes.
        with suppress(TemplateNotFound, TemplateSyntaxError, InputError):
            source, _, _ = _OwnLoader(own).get_source(sections, name)
            missing = _needed_variables(source, sections) - given
            if missing:
                stale[own / name] = sorted(missing)
    return stale


def _needed_variables(source: str, jinja: Environment) -> set[str]:
    tree = jinja.parse(source)
    # Jinja also counts a variable that the template defines, if it does so within a condition.
    assigned = {name.name for name in tree.find_all(Name) if name.ctx != "load"}
    assigned |= {macro.name for macro in tree.find_all(Macro)}
    for statement in tree.find_all(FromImport):
        assigned |= {name if isinstance(name, str) else name[1] for name in statement.names}
    return find_undeclared_variables(tree) - assigned


def _is_template_in(own: str, filename: str) -> bool:
    """The folder may hold Python too, such as an environment with calibreport in it."""
    path = Path(filename)
    return path.is_relative_to(own) and path.suffix != ".py"


def _remedy(path: Path, own: Path) -> str:
    built_in = TEMPLATES / path.relative_to(own)
    if not built_in.is_file():
        return "Correct the template."
    return (
        "Correct the template. If it was copied from an earlier release, delete it to use the "
        f"built-in one, or make your edits again in a new copy of {built_in}."
    )


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"--template {path}, line {line}, is not UTF-8. Save it so.") from None
    except OSError as error:
        raise InputError(
            f"--template {path} cannot be read: {error.strerror}. "
            "Name a page template, or a folder of templates."
        ) from None


def _is_as_released(name: str, source: str) -> bool:
    digest = hashlib.sha256(source.encode()).hexdigest()
    return f"{digest}  {name}" in RELEASED_TEMPLATES.read_text(encoding="ascii").splitlines()
