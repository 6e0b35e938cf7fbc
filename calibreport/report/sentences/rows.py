"""What became of the log's rows and labels."""

from calibreport.analysis.results import Results
from calibreport.origin import LeftOut
from calibreport.wording import Wording


def label_account(results: Results, _: Wording) -> str:
    """Empty where there is no labels file and no row repeats."""
    parts = []
    if join := results.origin.labels:
        matches = _(
            "Labels that match a decision: {matched}. Labels that match none: {orphan}.",
            matched=_.count(join.matched),
            orphan=_.count(join.orphan),
        )
        parts.append(matches)
        if join.unreadable:
            parts.append(_("Unreadable labels: {n}.", n=_.count(join.unreadable)))
    if results.rows.duplicate:
        parts.append(_("Repeated rows, counted once: {n}.", n=_.count(results.rows.duplicate)))
    return " ".join(parts)


def places(entry: LeftOut, _: Wording) -> str:
    """Where the first of these rows are, such as "log.csv, lines 3, 8"."""
    lines_by_file: dict[str, list[str]] = {}
    for file, line in entry.places:
        lines_by_file.setdefault(file, []).append(str(line))
    return "; ".join(
        _.ngettext(
            "{file}, line {lines}",
            "{file}, lines {lines}",
            len(lines),
            file=file,
            lines=", ".join(lines),
        )
        for file, lines in lines_by_file.items()
    )
