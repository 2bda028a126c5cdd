"""The lake in an S3 bucket. Readers get local copies: DuckDB's wheel cannot read S3 itself."""

import hashlib
import io
import shutil
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import boto3
from boto3.exceptions import Boto3Error
from boto3.s3.transfer import TransferConfig
from botocore import exceptions
from botocore.config import Config

from acr_sdk.errors import ACRError
from acr_warehouse.clock import to_ms
from acr_warehouse.errors import LostFileError, StorageError
from acr_warehouse.settings import Settings
from acr_warehouse.storage.lake_cache import LakeCache

MULTIPART_FROM_BYTES = 16 * 1024 * 1024
_ATTEMPTS = 3
_PARALLEL_DOWNLOADS = 16
# R2, GCS and others refuse the CRC32 that boto3 adds by default. The signature then covers the body.
_PLAIN_UPLOADS = Config(
    request_checksum_calculation="when_required", response_checksum_validation="when_required"
)
_CUT_SHORT = (exceptions.IncompleteReadError, exceptions.ResponseStreamingError)


class S3Lake:
    """The endpoint, region and credentials come from AWS's usual variables and files."""

    def __init__(self, bucket: str, prefix: str, settings: Settings) -> None:
        self._bucket, self._prefix = bucket, f"{prefix}/" if prefix else ""
        # Few and short: a client that is told 503 keeps its receipts, and a hung request helps nobody.
        config = Config(
            retries={"mode": "standard", "total_max_attempts": _ATTEMPTS},
            connect_timeout=3,
            read_timeout=20,
            max_pool_connections=4 * _PARALLEL_DOWNLOADS,
            tcp_keepalive=True,
        )
        try:
            session = boto3.session.Session()
            self._client = session.client("s3", config=config)
            if ".amazonaws.com" not in self._client.meta.endpoint_url:
                self._client = session.client("s3", config=config.merge(_PLAIN_UPLOADS))
        except (ValueError, exceptions.BotoCoreError) as error:
            raise ACRError(f"Cannot use the AWS settings for ACR_LAKE_URL: {error}") from error
        folder = hashlib.sha256(f"{bucket}/{prefix}".encode()).hexdigest()[:12]
        with _storage_errors("keep copies of the lake's files"):
            self._cache = LakeCache(settings.home / "lake-cache" / folder, settings.cache_megabytes << 20)

    def put(self, name: str, content: bytes) -> None:
        key = self._prefix + name
        with _storage_errors("write to the lake"):
            if len(content) < MULTIPART_FROM_BYTES:
                self._client.put_object(Bucket=self._bucket, Key=key, Body=content)
            else:
                parts = TransferConfig(multipart_threshold=MULTIPART_FROM_BYTES)
                self._client.upload_fileobj(io.BytesIO(content), self._bucket, key, Config=parts)
        # Whoever writes a file usually reads it next. A full disk costs only that shortcut.
        path = self._cache.new_link()
        with suppress(OSError), self._cache.released([path]):
            Path(path).write_bytes(content)
            self._cache.keep(name, path)

    @contextmanager
    def opened(self, names: Sequence[str]) -> Iterator[list[str]]:
        paths = [self._cache.new_link() for _ in names]
        with self._cache.released(paths):
            self._fetch(names, paths)
            try:
                yield paths
            except StorageError:
                # A power cut can damage a copy. The next reader fetches the files again.
                self._cache.forget(names)
                raise

    def delete(self, name: str) -> None:
        self._cache.forget([name])
        with _storage_errors(f"delete {name} from the lake"):
            self._client.delete_object(Bucket=self._bucket, Key=self._prefix + name)

    def list_files(self, prefix: str) -> Iterator[tuple[str, int]]:
        folder = self._prefix + (f"{prefix}/" if prefix else "")
        with _storage_errors("list the lake"):
            pages = self._client.get_paginator("list_objects_v2").paginate(Bucket=self._bucket, Prefix=folder)
            for page in pages:
                for item in page.get("Contents", ()):
                    if item["Key"].endswith(".parquet"):
                        yield item["Key"].removeprefix(self._prefix), to_ms(item["LastModified"])

    def _fetch(self, names: Sequence[str], paths: Sequence[str]) -> None:
        with _storage_errors("read the lake"):
            absent = {
                path: name
                for name, path in zip(names, paths, strict=True)
                if not self._cache.link(name, path)
            }
            if absent:
                with ThreadPoolExecutor(_PARALLEL_DOWNLOADS, "lake") as pool:
                    list(pool.map(self._download, absent.values(), absent))

    def _download(self, name: str, path: str) -> None:
        # boto3 tries a request again, but not a body that breaks off.
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                body = self._client.get_object(Bucket=self._bucket, Key=self._prefix + name)["Body"]
                with open(path, "wb") as file:
                    shutil.copyfileobj(body, file, 1 << 20)
                break
            except self._client.exceptions.NoSuchKey:
                raise LostFileError(f"The lake file {name} is missing.") from None
            except _CUT_SHORT:
                if attempt == _ATTEMPTS:
                    raise
        self._cache.keep(name, path)


@contextmanager
def _storage_errors(action: str) -> Iterator[None]:
    """The message reaches API clients, so it names the cause but not the endpoint or the bucket."""
    try:
        yield
    except exceptions.ClientError as error:
        code = error.response.get("Error", {}).get("Code")
        raise StorageError(f"Cannot {action}: S3 answered {code}.") from error
    except (exceptions.ConnectionError, exceptions.HTTPClientError) as error:
        raise StorageError(f"Cannot {action}: S3 does not answer ({type(error).__name__}).") from error
    except (exceptions.BotoCoreError, Boto3Error) as error:
        raise StorageError(f"Cannot {action}: {error}") from error
    except OSError as error:
        raise StorageError(f"Cannot {action}: {error.strerror} in ACR_HOME.") from error
