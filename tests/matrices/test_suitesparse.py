"""The download, against a server of our own on loopback."""

import gzip
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import numpy as np
import pytest
from matrices.packing import DENSE, MARKET, tar

from spmm_cy import read_matrix
from spmm_study.matrices.suitesparse import cache_path, fetch

ARCHIVE = gzip.compress(tar({"m/m.mtx": MARKET}))
WHOLE = 200, {"Content-Length": len(ARCHIVE)}, ARCHIVE


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        status, headers, body = self.server.answers.pop(0)
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}/MM/"
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_a_matrix_is_downloaded_once(server, tmp_path):
    server.answers = [(302, {"Location": "/mirror"}, b""), WHOLE]
    paths = {fetch("HB/m", server.url, tmp_path) for _ in range(2)}
    assert paths == {cache_path("HB/m", tmp_path)}
    assert server.requests == ["/MM/HB/m.tar.gz", "/mirror"]
    assert np.array_equal(read_matrix(*paths).toarray(), DENSE)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((200, {"Content-Length": len(ARCHIVE)}, ARCHIVE[:60]), "cut off"),
        ((200, {}, ARCHIVE[:-1]), "cut off"),
        ((200, {}, b""), "cut off"),
        ((200, {"Transfer-Encoding": "chunked"}, b"ff\r\n" + ARCHIVE[:60]), "cut off"),
        ((200, {}, b"<html>Please log in</html>"), "not an intact .tar.gz"),
        ((404, {}, b""), "no such matrix"),
        ((503, {}, b""), "Service Unavailable"),
    ],
)
def test_a_failed_download_leaves_nothing_and_can_be_repeated(server, tmp_path, answer, cause):
    server.answers = [answer, WHOLE]
    with pytest.raises(OSError, match=f"suitesparse:HB/m .*{cause}"):
        fetch("HB/m", server.url, tmp_path)
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []
    assert fetch("HB/m", server.url, tmp_path).read_bytes() == ARCHIVE


def test_an_id_cannot_leave_the_cache(server, tmp_path):
    with pytest.raises(ValueError, match="Group/Name"):
        fetch("../m", server.url, tmp_path)
    assert server.requests == []
