"""What the notebook hands over to the page template and to the command that ran it.

A new `Report` adds one output to the notebook. Besides the style sheet, which is all that Jupyter
shows of it, that output has two parts, each under a media type of its own.
"""

from typing import Any, TypedDict

# templates/report.html.j2 spells this one out, as do the copies that users have made of it.
PAGE_TYPE = "application/vnd.calibreport+json"
RECORD_TYPE = "application/vnd.calibreport.record+json"


class PageData(TypedDict):
    """What the page and the PDF need besides the sections. All of it may be shared."""

    audit: dict[str, Any]  # As in audit.json, less what is private, and with few segments.
    title: str
    subject: str
    author: str
    lang: str
    contents: str  # The word that leads the line of contents.
    script: str
    script_hash: str
    signoff: str


class RunRecord(TypedDict):
    """What the report folder and the terminal need. The page template is not given it."""

    # One string, because nbformat walks and copies every value, and segments can be many.
    json: str
    options: dict[str, Any]  # Those that the audit was made with, where they are not the default.
    date: str
    answer: dict[str, Any]  # The page's, as a `StoredAnswer`.
    markdown: str
    terminal: str
