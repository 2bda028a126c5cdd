"""An npm registry and a GitHub API on loopback, each doing what its documentation says."""

import base64
import hashlib
import io
import json
import re
import tarfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

# A fault: the headers promise the whole body, and the connection closes halfway.
CUT = "cut"


def tarball(files):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz", compresslevel=1) as tar:
        for name, text in files.items():
            data = text if isinstance(text, bytes) else text.encode()
            member = tarfile.TarInfo(f"package/{name}")
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return content.getvalue()


class Service:
    """Records every request. `fail` puts answers in front of the real ones."""

    def __init__(self):
        self.requests, self._faults = [], []
        service = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                service._serve(self)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,)).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def fail(self, part_of_url, *answers):
        self._faults += [(part_of_url, answer) for answer in answers]

    def asked(self, part_of_url=""):
        return [request for request in self.requests if part_of_url in request.url]

    def answer(self, request):
        return 404, {}, {"message": "Not Found"}

    def _serve(self, handler):
        url = urlsplit(handler.path)
        request = SimpleNamespace(
            url=handler.path,
            path=url.path,
            query=dict(parse_qsl(url.query)),
            headers=handler.headers,
            at=time.time(),
        )
        self.requests.append(request)
        index = next((i for i, (part, _) in enumerate(self._faults) if part in request.url), None)
        fault = None if index is None else self._faults.pop(index)[1]
        status, headers, body = self.answer(request) if fault in (None, CUT) else fault
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        etag = f'W/"{hashlib.sha1(body).hexdigest()}"'
        if status == 200 and request.headers["If-None-Match"] == etag:
            status, body = 304, b""
        request.status = status
        handler.send_response(status)
        for name, value in {"ETag": etag, "Content-Length": len(body), **headers}.items():
            if value is not None:
                handler.send_header(name, str(value))
        handler.end_headers()
        handler.wfile.write(body[: len(body) // 2] if fault == CUT else body)


class NpmRegistry(Service):
    def __init__(self):
        super().__init__()
        self.packages = {}
        # A registry may give fewer results than were asked for.
        self.page_size = 250
        # From this offset on, npm answers with the first page again.
        self.repeats_from = 5250

    def publish(self, name, version, files, *, keyword="agent-skills", **dist):
        content = files if isinstance(files, bytes) else tarball(files)
        dist = {
            "tarball": f"{self.url}/{name}/-/{name.rpartition('/')[2]}-{version}.tgz",
            "shasum": hashlib.sha1(content).hexdigest(),
            "integrity": f"sha512-{base64.b64encode(hashlib.sha512(content).digest()).decode()}",
            **dist,
        }
        self.packages[name] = SimpleNamespace(version=version, content=content, dist=dist, keyword=keyword)

    def answer(self, request):
        if request.path == "/-/v1/search":
            found = [
                {
                    "package": {
                        "name": name,
                        "version": one.version,
                        "links": {"npm": f"https://npm.example/{name}"},
                    }
                }
                for name, one in self.packages.items()
                if request.query["text"] == f"keywords:{one.keyword}"
            ]
            start, size = int(request.query.get("from", 0)), int(request.query.get("size", 20))
            start = start if start < self.repeats_from else 0
            return 200, {}, {"objects": found[start : start + min(size, self.page_size)], "total": len(found)}
        name, is_tarball, _ = request.path[1:].partition("/-/")
        # A scoped name's slash is escaped, except in a tarball's URL.
        if not (one := self.packages.get(unquote(name))) or ("/" in name and not is_tarball):
            return 404, {}, {"error": "Not found"}
        if is_tarball:
            return 200, {}, one.content
        versions = {"0.0.1": {"dist": "an odd old release"}, one.version: {"dist": one.dist}}
        return 200, {}, {"name": unquote(name), "dist-tags": {"latest": one.version}, "versions": versions}


class GitHubApi(Service):
    TOKEN = "token-for-github"

    def __init__(self):
        super().__init__()
        # By repository and path.
        self.files, self.private, self.unindexed = {}, set(), set()
        self.page_size = 100

    def answer(self, request):
        if request.headers["Authorization"] != f"Bearer {self.TOKEN}":
            return 401, {}, {"message": "Requires authentication"}
        if not request.headers["User-Agent"]:
            return 403, {}, {"message": "A User-Agent header is required"}
        if request.path == "/search/code":
            return self._search(request.query)
        repository, is_file, path = unquote(request.path).removeprefix("/repos/").partition("/contents/")
        if not is_file:
            return 200, {}, self._repository(repository)
        if (repository, path) not in self.files:
            return super().answer(request)
        content = self.files[repository, path].encode()
        if request.headers["Accept"] == "application/vnd.github.raw+json":
            return 200, {}, content
        return 200, {}, {"encoding": "base64", "content": base64.b64encode(content).decode()}

    def _repository(self, name):
        return {"full_name": name, "private": name in self.private}

    def _search(self, query):
        least, most = map(int, re.search(r"size:(\d+)\.\.(\d+)", query["q"]).groups())
        owner = re.search(r"org:(\S+)|$", query["q"])[1]
        page, size = int(query.get("page", 1)), min(int(query.get("per_page", 30)), self.page_size)
        if (page - 1) * size >= 1000:
            return 422, {}, {"message": "Only the first 1000 search results are available"}
        found = [
            (repository, path, text)
            for (repository, path), text in self.files.items()
            if least <= len(text) <= most
            and repository not in self.unindexed
            and owner in (None, repository.partition("/")[0])
        ]
        items = [
            {
                "name": path.rpartition("/")[2],
                "path": path,
                "sha": hashlib.sha1(f"blob {len(text)}\0{text}".encode()).hexdigest(),
                "html_url": f"https://git.example/{repository}",
                "repository": self._repository(repository),
            }
            for repository, path, text in found[(page - 1) * size : page * size]
        ]
        following = f'<{self.url}/search/code?{urlencode({**query, "page": page + 1})}>; rel="next"'
        headers = {"Link": following if page * size < min(len(found), 1000) else None}
        return 200, headers, {"total_count": len(found), "incomplete_results": False, "items": items}
