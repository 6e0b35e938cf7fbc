"""Object stores, and whatever else fsspec reaches.

A location is mirrored in a temporary folder, so that the rules for local folders apply as they
are, and every pass reads the same bytes. Its files are empty until they are fetched.
"""

import re
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from calibreport.errors import InputError, RunError
from calibreport.log.sources.extras import missing_extra, reason_of
from calibreport.log.sources.scratch import place_for, temporary_folder

_S3_PROTOCOLS = ("s3", "s3a")
# Fetched in parts at once, a large object would be held in memory.
_S3_OPTIONS = {"max_concurrency": 1}
# A small object's time is nearly all waiting, so several are fetched at once.
_DOWNLOADS = 8


class Mirror:
    def __init__(self, url: str, cleanup: ExitStack) -> None:
        self._url = url
        self._root = temporary_folder(cleanup)
        self._store, self._path = _open_store(url)
        self._unfetched: dict[Path, dict[str, Any]] = {}
        self.pattern = self._place(self._path)
        with self._explaining():
            for details in self._listing(self._path):
                self._add(details)

    @property
    def files(self) -> list[Path]:
        """Those that have not been fetched yet."""
        return list(self._unfetched)

    def address_of(self, path: Path) -> object:
        """The same for one object, through whichever mirror it was found."""
        return self._store.protocol, self._store.storage_options.get("host"), self._key(path)

    def as_urls(self, message: str) -> str:
        """A message about the mirror, as one about the store."""
        message = message.replace(str(self.pattern), self._url)
        return message.replace(f"{self._root}/", f"{self._url.partition('://')[0]}://")

    def fetch(self, paths: Iterable[Path]) -> None:
        wanted = {path: self._unfetched.pop(path) for path in paths if path in self._unfetched}
        if not wanted:
            return
        # Only the stores that are built on asyncio may be called from several threads.
        workers = _DOWNLOADS if self._store.async_impl else 1
        with self._explaining(), ThreadPoolExecutor(workers) as pool:
            # Unlike `get`, this takes no name for a pattern.
            names = [details["name"] for details in wanted.values()]
            list(pool.map(self._store.get_file, names, map(str, wanted)))
            # A download that is taken up again could join two versions of an object.
            self._store.invalidate_cache()
            versions = {one["name"]: one.get("ETag") for one in self._listing(self._path)}
        for path, details in wanted.items():
            is_whole = details["size"] in (None, path.stat().st_size)
            if not is_whole or versions.get(details["name"]) != details.get("ETag"):
                raise RunError(
                    f"{self._url}: {path.name} was cut short or rewritten while it was being "
                    "fetched. Run again."
                )

    def _listing(self, path: str) -> list[dict[str, Any]]:
        """All under the pattern's fixed start, or the one file that the location names."""
        fixed, *wild = re.split(r"[*?]", path, maxsplit=1)
        if not wild:
            details = self._store.info(path)
            # A store may mark a folder with an empty object of the same name.
            if details["type"] == "file" and details["size"] != 0:
                return [details]
        folder = fixed.rpartition("/")[0] if wild else path
        if not folder:
            raise InputError(f"{self._url} has a wildcard in its first part. Name the bucket.")
        # What cannot be listed may hold part of the log.
        strict = {} if self._store.async_impl else {"on_error": "raise"}
        return list(self._store.find(folder, detail=True, **strict).values())

    def _add(self, details: dict[str, Any]) -> None:
        if details["type"] == "directory" or details["name"].endswith("/"):
            return
        place = self._place(details["name"])
        # Listings are sorted, so the empty object that marks a folder came before its content.
        for folder in place.parents:
            if folder in self._unfetched and self._unfetched[folder]["size"] == 0:
                del self._unfetched[folder]
                folder.unlink()
        place.parent.mkdir(parents=True, exist_ok=True)
        place.touch(exist_ok=False)
        self._unfetched[place] = details

    def _place(self, name: str) -> Path:
        # The web's paths are whole URLs.
        return place_for(name.rpartition("://")[2], self._root, self._url)

    def _key(self, path: Path) -> str:
        return path.relative_to(self._root).as_posix()

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        """Each store's library raises exceptions of its own."""
        try:
            yield
        except InputError:
            raise
        except FileNotFoundError:
            raise InputError(
                f"No such file: {self._url}. Check the address, and that it can be reached."
            ) from None
        except Exception as error:
            raise InputError(
                f"Cannot read {self._url}: {reason_of(error)}. Check the address, the connection "
                "and the credentials in the environment."
            ) from None


def _open_store(url: str) -> tuple[Any, str]:
    protocol = re.split("::|://", url)[0].lower()
    extra = "s3" if protocol in _S3_PROTOCOLS else "fsspec"
    try:
        import fsspec
    except ImportError:
        raise missing_extra(url, extra) from None
    if protocol not in fsspec.available_protocols() and protocol not in fsspec.registry:
        raise InputError(
            f"Cannot read {url}: {protocol}:// is no store that fsspec knows, and the databases "
            "that can be read are SQLite, DuckDB and PostgreSQL. Export the log to a file."
        )
    options = _S3_OPTIONS if extra == "s3" else {}
    try:
        # A store that is kept from an earlier audit would remember its listings and credentials.
        store, path = fsspec.url_to_fs(
            protocol + url[len(protocol) :], skip_instance_cache=True, **options
        )
    except ImportError as error:
        if extra == "s3":
            raise missing_extra(url, extra) from None
        raise InputError(f"Reading {url} needs another library: {reason_of(error)}.") from None
    except Exception as error:
        raise InputError(f"Cannot open {url}: {reason_of(error)}. Check the address.") from None
    return store, path
