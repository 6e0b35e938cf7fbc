"""Turns the executed notebook into one HTML page, with nbconvert."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from jinja2 import DictLoader, TemplateError, TemplateSyntaxError
from nbconvert.exporters.templateexporter import TemplateExporter
from nbformat import NotebookNode

from calibreport.errors import InputError
from calibreport.report.rendering import template_loader
from calibreport.resources import PAGE_TEMPLATE

_OWN = "own.html.j2"


class Page:
    """Compiles the template at once, so that a fault in it shows before the notebook runs."""

    def __init__(self, own: str | None) -> None:
        self._own, loaders, name = own, [template_loader(own)], PAGE_TEMPLATE
        with self._explained():
            if own and not Path(own).is_dir():
                loaders, name = (
                    [DictLoader({_OWN: Path(own).read_text(encoding="utf-8-sig")}), *loaders],
                    _OWN,
                )
            self._exporter = TemplateExporter(
                extra_loaders=loaders, template_file=name, template_paths=[]
            )
            self._exporter.environment.autoescape = True
            self._exporter.environment.get_template(name)

    def render(self, notebook: NotebookNode) -> str:
        with self._explained():
            html, _ = self._exporter.from_notebook_node(notebook)
        return html

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (TemplateError, OSError, UnicodeDecodeError) as error:
            if not self._own:
                raise
            line = f", line {error.lineno}" if isinstance(error, TemplateSyntaxError) else ""
            raise InputError(
                f"--template {self._own}{line} cannot be used: {error}. Correct the template."
            ) from None
