"""Tells a team whether the confidence its system reports can be trusted."""

from importlib import import_module
from typing import TYPE_CHECKING

from calibreport.version import __version__ as __version__

if TYPE_CHECKING:
    from calibreport.api.auditing import Audit as Audit
    from calibreport.api.auditing import assess as assess
    from calibreport.api.auditing import audit as audit
    from calibreport.api.auditing import mistakes as mistakes
    from calibreport.api.comparing import Comparison as Comparison
    from calibreport.api.comparing import compare as compare
    from calibreport.errors import InputError as InputError
    from calibreport.errors import RunError as RunError
    from calibreport.log.reading import read_log as read_log
    from calibreport.options.parameters import Parameters as Parameters
    from calibreport.recorder import Recorder as Recorder
    from calibreport.report.sections import Report as Report
    from calibreport.statistics.curves.maps import recalibrate as recalibrate
    from calibreport.tally import Tally as Tally

# Names load on first use, so that `--help` and the recorder never pay for the reporting stack.
_MODULES = {
    "Audit": "api.auditing",
    "Comparison": "api.comparing",
    "InputError": "errors",
    "Parameters": "options.parameters",
    "Recorder": "recorder",
    "Report": "report.sections",
    "RunError": "errors",
    "Tally": "tally",
    "assess": "api.auditing",
    "audit": "api.auditing",
    "compare": "api.comparing",
    "mistakes": "api.auditing",
    "read_log": "log.reading",
    "recalibrate": "statistics.curves.maps",
}
__all__ = [*_MODULES]


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'calibreport' has no attribute {name!r}")
    return getattr(import_module(f"calibreport.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
