import http.client
import os
import random
import subprocess
import sys
import threading
from contextlib import contextmanager
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from acr_sdk.errors import ACRError
from acr_warehouse.catalog.files import LANDING
from acr_warehouse.clock import MINUTE_MS, now_ms
from acr_warehouse.errors import StorageError
from acr_warehouse.settings import Settings
from acr_warehouse.storage.lake import open_lake
from acr_warehouse.storage.warehouse import Warehouse
from tests.support.fleet import BUCKET, S3, free_port, shared
from tests.support.receipts import receipt
from tests.support.server import running_server

MEGABYTE = 1 << 20


@pytest.fixture
def settings(home, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", shared(S3).url)
    return Settings(home, lake_url=f"s3://{BUCKET}/team a/{os.urandom(6).hex()}/")


def key_of(settings, name):
    return settings.lake_url.removeprefix(f"s3://{BUCKET}/") + name


def read(lake, name):
    with lake.opened([name]) as (path,):
        return Path(path).read_bytes()


def bytes_on_disk(home):
    return sum({s.st_ino: s.st_size for s in map(os.stat, home.glob("lake-cache/**/*.parquet"))}.values())


@contextmanager
def flaky_way_to_s3(monkeypatch, troubles):
    """Passes requests on to the real server, each after one of the troubles while any is left."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def relay(self):
            trouble = troubles.pop(0) if troubles else None
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, content, etag = 503, b"<Error><Code>SlowDown</Code></Error>", ""
            if any("checksum" in name.lower() for name in self.headers):  # As R2 and GCS do.
                status, content = 400, b"<Error><Code>InvalidArgument</Code></Error>"
            elif trouble != "busy":
                upstream = http.client.HTTPConnection("127.0.0.1", shared(S3).port)
                upstream.request(self.command, self.path, body, dict(self.headers))
                response = upstream.getresponse()
                status, content = response.status, response.read()
                etag = response.getheader("ETag", "")
            self.send_response_only(status)
            self.send_header("ETag", etag)
            self.send_header("Content-Length", len(content))
            self.send_header("Connection", "close")
            self.end_headers()
            self.wfile.write(content[:2] if trouble == "cut" else content)

        do_GET = do_PUT = do_POST = relay

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as relay:
        threading.Thread(target=relay.serve_forever, args=(0.05,)).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL_S3", f"http://127.0.0.1:{relay.server_port}")
        try:
            yield
        finally:
            relay.shutdown()


def test_files_lie_below_the_prefix_and_any_machine_reads_them(settings, tmp_path):
    lake, elsewhere = open_lake(settings), open_lake(replace(settings, home=tmp_path))
    lake.put("landing/a.parquet", b"content")
    stored = shared(S3).client().get_object(Bucket=BUCKET, Key=key_of(settings, "landing/a.parquet"))
    assert stored["Body"].read() == read(elsewhere, "landing/a.parquet") == b"content"
    lake.delete("landing/a.parquet")
    lake.delete("landing/a.parquet")
    with pytest.raises(StorageError, match=r"landing/a\.parquet is missing"):
        read(lake, "landing/a.parquet")


def test_a_listing_has_every_page_and_only_its_folder(settings):
    lake, names = open_lake(settings), [f"landing/{n:04}.parquet" for n in range(1005)]
    for name in (*names, "landing_other/a.parquet", "landing/notes.txt"):
        lake.put(name, b"")
    listed = dict(lake.list_files("landing"))
    assert list(listed) == names
    assert abs(listed[names[-1]] - now_ms()) < 30 * MINUTE_MS


def test_a_large_file_goes_in_parts(settings, tmp_path):
    content = random.Random(1).randbytes(17 * MEGABYTE)
    open_lake(settings).put("large.parquet", content)
    head = shared(S3).client().head_object(Bucket=BUCKET, Key=key_of(settings, "large.parquet"))
    assert head["ETag"].endswith('-3"')
    assert read(open_lake(replace(settings, home=tmp_path)), "large.parquet") == content


@pytest.mark.parametrize("size", [7, 17 * MEGABYTE])
def test_a_store_that_refuses_checksum_headers(settings, monkeypatch, tmp_path, size):
    with flaky_way_to_s3(monkeypatch, []):
        open_lake(settings).put("a.parquet", bytes(size))
        assert read(open_lake(replace(settings, home=tmp_path)), "a.parquet") == bytes(size)


def test_a_busy_store_and_a_cut_download_are_tried_again(settings, monkeypatch, tmp_path):
    troubles = ["busy", None, "cut", "busy", None, "cut", "cut", "cut"]
    with flaky_way_to_s3(monkeypatch, troubles):
        open_lake(settings).put("a.parquet", b"content")
        assert read(open_lake(replace(settings, home=tmp_path / "second")), "a.parquet") == b"content"
        third = open_lake(replace(settings, home=tmp_path / "third"))
        with pytest.raises(StorageError, match="Cannot read the lake"):
            read(third, "a.parquet")
        assert read(third, "a.parquet") == b"content"
    assert troubles == []


def test_the_cache_is_bounded_but_takes_no_file_from_under_a_reader(settings):
    settings = replace(settings, cache_megabytes=1)
    # Two objects over one folder stand as two processes do.
    reader, writer = open_lake(settings), open_lake(settings)
    writer.put("held.parquet", b"h" * 100_000)
    writer.put("used.parquet", b"u" * 100_000)
    shared(S3).client().delete_object(Bucket=BUCKET, Key=key_of(settings, "used.parquet"))
    with reader.opened(["held.parquet"]) as (path,):
        for number in range(30):
            writer.put(f"{number}.parquet", bytes(100_000))
            assert read(reader, "used.parquet") == b"u" * 100_000
            assert bytes_on_disk(settings.home) <= MEGABYTE + 100_000
        assert not list(settings.home.glob("lake-cache/*/copies/held*"))
        assert Path(path).read_bytes() == b"h" * 100_000
    with reader.opened([f"{number}.parquet" for number in range(30)]) as paths:
        assert sum(map(os.path.getsize, paths)) == 3_000_000
    assert bytes_on_disk(settings.home) <= MEGABYTE


def test_what_a_killed_reader_held_is_cleared(settings):
    settings = replace(settings, cache_megabytes=1)
    open_lake(settings).put("a.parquet", bytes(2 * MEGABYTE))
    script = (
        "import os; from acr_warehouse import settings; from acr_warehouse.storage import lake\n"
        "with lake.open_lake(settings.Settings.from_environment()).opened(['a.parquet']): os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", script], env={**os.environ, "ACR_LAKE_URL": settings.lake_url})
    assert bytes_on_disk(settings.home) == 2 * MEGABYTE
    open_lake(settings)
    assert bytes_on_disk(settings.home) == 0


def test_a_damaged_copy_is_fetched_again(fleet, home):
    with running_server() as server:
        server.new_agent().send(receipt())
        (copy,) = home.glob("lake-cache/*/copies/*")
        copy.write_bytes(b"")
        landed = server.warehouse.live_files(LANDING)
        with pytest.raises(StorageError, match="damaged"):
            server.warehouse.read(landed)
        assert server.warehouse.read(landed).height == 1


def test_wrong_settings_are_named_and_no_password_is_shown(settings, monkeypatch):
    closed = f"127.0.0.1:{free_port()}"
    for change, cause in [
        ({"lake_url": "s3:///prefix"}, "s3://bucket/prefix"),
        ({"lake_url": "s3://key:PRIVATE-TEXT@bucket"}, "s3://bucket/prefix"),
        ({"lake_url": "gs://bucket"}, "not gs://"),
        ({"database_url": "PRIVATE-TEXT"}, "must look like postgresql://"),
        ({"database_url": f"mysql://u:PRIVATE-TEXT@{closed}/d"}, "must look like postgresql://"),
        ({"database_url": f"postgres://u:PRIVATE-TEXT@{closed}/d"}, "catalog is unavailable.*refused"),
    ]:
        with pytest.raises(ACRError, match=cause) as raised:
            Warehouse(replace(settings, **change))
        assert "PRIVATE-TEXT" not in str(raised.value)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with pytest.raises(StorageError, match="SignatureDoesNotMatch"):
        open_lake(settings).put("a.parquet", b"content")
