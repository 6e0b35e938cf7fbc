"""Zip archives, which are unpacked to be read as a folder."""

import shutil
import zipfile
import zlib
from contextlib import ExitStack
from lzma import LZMAError
from pathlib import Path

from calibreport.errors import InputError, quoted
from calibreport.log.sources.scratch import cannot_copy, place_for, temporary_folder

# Workbooks of Excel and of OpenDocument are zip archives too.
_WORKBOOK_MEMBERS = {"[Content_Types].xml", "xl/workbook.xml", "META-INF/manifest.xml"}
_IS_ENCRYPTED = 0x1


def unpacked(path: Path, name: str, cleanup: ExitStack) -> Path | None:
    """A folder with the archive's name and its members. None if it is a workbook."""
    try:
        with zipfile.ZipFile(path) as archive:
            if _WORKBOOK_MEMBERS.intersection(archive.namelist()):
                return None
            # The partition that the archive lies in is also that of its members.
            keys = [part for part in path.absolute().parent.parts if "=" in part]
            folder = temporary_folder(cleanup).joinpath(*keys, path.name.replace("=", "-"))
            folder.mkdir(parents=True)
            for member in archive.infolist():
                _extract(archive, member, folder, name)
            return folder
    except (zipfile.BadZipFile, zlib.error, LZMAError, EOFError):
        raise InputError(
            f"{name} is a truncated or damaged zip archive or workbook. Copy or export it again."
        ) from None
    except NotImplementedError:
        raise InputError(
            f"{name} is compressed by a method that Python cannot read. Unzip it first."
        ) from None
    except OSError as error:
        raise cannot_copy(name, error) from None


def _extract(archive: zipfile.ZipFile, member: zipfile.ZipInfo, folder: Path, name: str) -> None:
    # Some programs of Windows write its own separator.
    member_name = member.filename.replace("\\", "/")
    if member_name.endswith("/"):
        return
    if member.flag_bits & _IS_ENCRYPTED:
        raise InputError(f"{name} is locked with a password. Unzip it first.")
    place = place_for(member_name, folder, name)
    try:
        place.parent.mkdir(parents=True, exist_ok=True)
        copy = place.open("xb")
    except (FileExistsError, NotADirectoryError):
        raise InputError(
            f"{name} has two members named {quoted([member_name])}. Zip it again, with one."
        ) from None
    with copy, archive.open(member) as content:
        shutil.copyfileobj(content, copy, 2**20)
