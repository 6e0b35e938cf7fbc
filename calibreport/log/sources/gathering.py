"""The files that the user named, as local ones: fetched from stores, and out of archives."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace

from calibreport.errors import InputError
from calibreport.log.sources.finding import (
    Found,
    FoundFile,
    files_consulted,
    find_files,
    holds_no_log,
    is_named_as_log,
    printable,
)
from calibreport.log.sources.opening import Source
from calibreport.options.addresses import is_url
from calibreport.origin import FileLeftOut, Omission

_ZIP_STARTS = (b"PK\x03\x04", b"PK\x05\x06")  # The second is that of an empty archive.


def gather_files(locations: Iterable[str], cleanup: ExitStack) -> Found:
    """Each file once. The copies last until `cleanup` closes."""
    locations = list(locations)
    local = find_files([one for one in locations if not is_url(one)], cleanup)
    stored = _fetched([one for one in locations if is_url(one)], cleanup)
    files: list[FoundFile] = []
    left_out = [*local.left_out, *stored.left_out]
    for file in (*local.files, *stored.files):
        members = _members(file, cleanup)
        files += members.files
        left_out += members.left_out
    if left_out and not files:
        raise holds_no_log(locations[0], left_out)
    return Found(files, left_out)


def _fetched(urls: list[str], cleanup: ExitStack) -> Found:
    files: dict[object, FoundFile] = {}
    left_out: list[FileLeftOut] = []
    for url in urls:
        from calibreport.log.sources.stores import Mirror

        mirror = Mirror(url, cleanup)
        mirror.fetch(files_consulted(mirror.files))
        try:
            found = find_files([str(mirror.pattern)], cleanup)
        except InputError as error:
            raise InputError(mirror.as_urls(str(error))) from None
        named = [replace(file, address=mirror.address_of(file.path)) for file in found.files]
        new = {file.address: file for file in named if file.address not in files}
        mirror.fetch(file.path for file in new.values())
        files |= new
        left_out += found.left_out
    return Found(list(files.values()), list(dict.fromkeys(left_out)))


def _members(file: FoundFile, cleanup: ExitStack) -> Found:
    """An archive's logs, as those of a folder. Any other file stands for itself."""
    folder = None
    if Source(file).raw_head(4) in _ZIP_STARTS:
        from calibreport.log.sources.archives import unpacked

        folder = unpacked(file.path, file.name, cleanup)
    if folder is None:
        return Found([file], [])
    # macOS adds a hidden file for each member.
    paths = [path for path in folder.rglob("*") if path.is_file() and path.name[0] != "."]
    is_of_logs = any(map(is_named_as_log, paths))
    if not is_of_logs and not file.is_chosen:
        return Found([], [FileLeftOut(printable(file.path.name), Omission.UNKNOWN_TYPE)])
    if not paths:
        raise InputError(f"{file.name} is an empty zip archive. Check the export.")
    # An archive of one file was made to hold that file, whatever its name.
    start = paths[0] if len(paths) == 1 else folder
    try:
        found = find_files([str(start)], cleanup)
    except InputError as error:
        raise InputError(str(error).replace(str(folder), file.name)) from None
    members = [
        replace(one, name=f"{file.name}/{one.name}", address=(file.identity, one.name))
        for one in found.files
    ]
    return Found(members, found.left_out)
