"""The way in: from paths, a dataframe or the demo's generator to a Tally."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

from calibreport.errors import InputError
from calibreport.log.columns.layout import names_that_matter
from calibreport.log.formats.detection import open_table
from calibreport.log.formats.frames import table_of
from calibreport.log.formats.table import Hints
from calibreport.log.passes import LogReader
from calibreport.log.sources.opening import find_sources
from calibreport.log.synthetic import demo_log
from calibreport.options.parameters import NO_LOG, Parameters
from calibreport.tally import Tally


def read_log(parameters: Parameters, data: Any = None) -> Tally:
    """Reduce the log that the parameters name, or else a dataframe, to a Tally."""
    if type(data).__module__.startswith("pyspark."):
        from calibreport.log.spark import tally_in_spark

        return tally_in_spark(data, parameters)
    with open_log(parameters, data) as reader:
        return reader.tally()


@contextmanager
def open_log(parameters: Parameters, data: Any = None) -> Iterator[LogReader]:
    data = demo_log() if parameters.synthetic else data
    if data is None and not parameters.log:
        raise InputError(NO_LOG)
    hints = Hints(
        names_that_matter(parameters),
        next(iter(parameters.sheet), None),
        not (parameters.confidence or parameters.probability),
    )
    with ExitStack() as cleanup:
        logs = find_sources(parameters.log if data is None else (), parameters.encoding, cleanup)
        labels = find_sources(parameters.labels, parameters.encoding, cleanup)
        # A folder or a pattern may take in the labels files too.
        logs = [
            log for log in logs if not any(log.path.samefile(other.path) for other in labels)
        ] or logs
        tables = (
            [table for source in logs if (table := open_table(source, hints))]
            if data is None
            else [table_of(data)]
        )
        if not tables:
            raise InputError(f"{logs[0].name} is empty. Check the export.")
        label_hints = replace(
            hints,
            sheet=next(iter(parameters.label_sheet), None),
            sheet_flag="--label-sheet",
            may_be_jev=False,
        )
        label_tables = [table for source in labels if (table := open_table(source, label_hints))]
        yield LogReader(
            tables,
            label_tables,
            dict.fromkeys(logs, "log") | dict.fromkeys(labels, "labels"),
            parameters,
        )
