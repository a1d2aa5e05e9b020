"""A bucket's objects, through fsspec."""

import os
import posixpath
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any

from ..base.errors import InputError, describe
from ..base.extras import require_extra
from .address import Address
from .transport import Entry, EntryType, RemoteListing, SignInError, Span, Transport, UnreachableError

# Without keys, these clients ask the cloud's metadata address, which the user has not named.
_NO_METADATA_LOOKUP = {"AWS_EC2_METADATA_DISABLED": "true", "NO_GCE_CHECK": "true", "AZURE_TOKEN_CREDENTIALS": "dev"}
_S3 = ("s3", "s3a")
_S3_OPTIONS = {"config_kwargs": {"retries": {"max_attempts": 1}, "max_pool_connections": 64}}
_GCS_OPTIONS = {"token": "google_default"}
_NO_BUCKETS = frozenset({"http", "https", "file", "local", "data", "sftp", "cached", "blockcache", "simplecache"})
_TIME_KEYS = ("LastModified", "mtime", "updated", "last_modified", "created")
_VERSION_KEYS = ("ETag", "etag", "generation")
_LOOKS_AT_ONCE = 16
_environment_lock = threading.Lock()


class BucketFiles(Transport):
    poll_s = 1.5
    idle_poll_s = 10.0
    companions_poll_s = 120.0
    """Each request is billed."""

    def __init__(self, address: Address) -> None:
        import fsspec

        scheme, self._name = address.scheme, str(address.at(""))
        if scheme in _S3:
            require_extra("s3fs", "s3", self._name)
        if scheme in _NO_BUCKETS or scheme not in fsspec.available_protocols():
            raise InputError(f"{scheme}:// is no kind of bucket: give host:path, ssh://…, s3://… or gs://…")
        ours: Mapping[str, object] = _S3_OPTIONS if scheme in _S3 else _GCS_OPTIONS if scheme in ("gs", "gcs") else {}
        # Paths are put together here, since fsspec would take a `::` in one for a chain of file systems.
        with self._translating(), _without_metadata_lookup():
            configured = {key for name in _names_of(scheme) for key in fsspec.config.conf.get(name, {})}
            options = {key: value for key, value in ours.items() if key not in configured}
            self._files, top = fsspec.url_to_fs(
                self._name, skip_instance_cache=True, use_listings_cache=False, **options
            )
            if scheme in _S3:
                self._files.retries = 2
                self._files.connect()
        self._top = f"{top.rstrip('/')}/"

    def walk(self, root: str) -> RemoteListing:
        began = time.time()
        with self._translating():
            found = self._files.find(self._top + root, detail=True)
        entries = {
            name.removeprefix(self._top): _entry(info)
            for name, info in found.items()
            if info["type"] == "file" and not name.endswith("/")
        }
        folders = {
            folder: Entry(EntryType.FOLDER, modified_ns=entry.modified_ns)
            for path, entry in sorted(entries.items(), key=lambda item: item[1].modified_ns)
            for folder in _folders_above(path, root)
        }
        return RemoteListing(entries | folders, began)

    def look(self, paths: Sequence[str]) -> dict[str, Entry]:
        def info(path: str) -> Entry | None:
            with suppress(FileNotFoundError, PermissionError):  # keys may allow only one prefix
                return _entry(self._files.info(self._top + path))
            return None

        with self._translating(), ThreadPoolExecutor(_LOOKS_AT_ONCE) as pool:
            return {path: entry for path, entry in zip(paths, pool.map(info, paths), strict=True) if entry}

    def names_in(self, folder: str) -> list[str]:
        with self._translating(), suppress(FileNotFoundError, PermissionError):
            return [posixpath.basename(name) for name in self._files.ls(self._top + folder, detail=False)]
        return []

    def read(self, spans: Sequence[Span]) -> list[bytes | OSError]:
        paths = [self._top + span.path for span in spans]
        starts = [None if span.is_last and not span.start else span.start for span in spans]
        ends = [None if span.is_last else span.start + span.size for span in spans]
        with self._translating():
            results = self._files.cat_ranges(paths, starts, ends, on_error="return")
            for result in results:
                if isinstance(result, Exception) and not _is_about_one_object(result):
                    raise result
        return list(results)

    def close(self) -> None:
        """fsspec ends its sessions itself."""

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except ImportError as error:
            raise SignInError(f"{self._name}: {error}") from error
        except FileNotFoundError as error:
            raise InputError(f"no such bucket: {self._name}") from error
        except Exception as error:  # each client has its own
            if "Credentials" in type(error).__name__:
                way = "set them up as for the cloud's own tools, or set FSSPEC_S3_ANON=true for a public S3 bucket"
                raise SignInError(f"there are no keys for {self._name}: {way}") from error
            kind = SignInError if isinstance(error, PermissionError) else UnreachableError
            raise kind(f"{self._name} cannot be reached: {describe(error)}") from error


def _names_of(scheme: str) -> tuple[str, ...]:
    return _S3 if scheme in _S3 else ("gs", "gcs")


def _is_about_one_object(error: Exception) -> bool:
    return isinstance(error, OSError) and not isinstance(error, ConnectionError | TimeoutError)


@contextmanager
def _without_metadata_lookup() -> Iterator[None]:
    """Unless the user has set these. Trainings that start later do not inherit them."""
    with _environment_lock:
        added = {key: value for key, value in _NO_METADATA_LOOKUP.items() if key not in os.environ}
        os.environ.update(added)
        try:
            yield
        finally:
            for key in added:
                del os.environ[key]


def _entry(info: Mapping[str, Any]) -> Entry:
    modified = next((info[key] for key in _TIME_KEYS if info.get(key)), 0)
    modified = datetime.fromisoformat(modified) if isinstance(modified, str) else modified
    seconds = modified.timestamp() if isinstance(modified, datetime) else float(modified)
    version = next((info[key] for key in _VERSION_KEYS if info.get(key)), seconds)
    kind = EntryType.FILE if info["type"] == "file" else EntryType.FOLDER
    # A listing may give a fraction of a second that a look at the one object does not.
    return Entry(kind, info["size"] or 0, int(seconds) * 10**9, seconds, str(version))


def _folders_above(path: str, root: str) -> Iterator[str]:
    while len(path) > len(root):
        path = path.rpartition("/")[0]
        yield path
