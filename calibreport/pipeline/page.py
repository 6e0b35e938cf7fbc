"""Turns the executed notebook into one HTML page, with nbconvert."""

from pathlib import Path

from nbconvert.exporters.templateexporter import TemplateExporter
from nbconvert.preprocessors.coalescestreams import CoalesceStreamsPreprocessor
from nbformat import NotebookNode
from nbformat.validator import get_validator

from calibreport.report.own_templates import SINGLE_FILE, explaining_faults, template_loader
from calibreport.report.template_cache import TemplateCache
from calibreport.resources import PAGE_TEMPLATE


class Page:
    """Compiles the template at once, so that a fault in it shows before the notebook runs."""

    def __init__(self, own: str | None) -> None:
        self._own = own
        name = SINGLE_FILE if own and not Path(own).is_dir() else PAGE_TEMPLATE
        self._exporter = TemplateExporter(
            extra_loaders=[template_loader(own)],
            template_file=name,
            template_paths=[],
            # Printed text comes in pieces, which may end in the middle of a line.
            preprocessors=[CoalesceStreamsPreprocessor],
            # Otherwise it validates the notebook again after each of a dozen idle preprocessors.
            optimistic_validation=True,
        )
        self._exporter.environment.autoescape = True
        self._exporter.environment.bytecode_cache = TemplateCache("page")
        with explaining_faults(own):
            self._exporter.environment.get_template(name)

    def prepare(self) -> None:
        """Compile the validator that nbconvert will ask for, so that `render` need not wait."""
        get_validator(relax_add_props=True)

    def render(self, notebook: NotebookNode) -> str:
        with explaining_faults(self._own):
            html, _ = self._exporter.from_notebook_node(notebook)
        return html
