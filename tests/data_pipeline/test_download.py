import gzip
import hashlib
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from data_pipeline import download
from data_pipeline.download import cache_folder, squad_file
from data_pipeline.errors import InputError

CONTENT = b'{"data": []}'


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        body = gzip.compress(self.server.content)
        self.send_response(self.server.status)
        self.send_header("Content-Encoding", "gzip")
        self.send_header("Content-Length", len(body) + self.server.withheld)
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture(autouse=True)
def server(monkeypatch, tmp_path):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.paths, server.content, server.status, server.withheld = [], CONTENT, 200, 0
        monkeypatch.setenv("SPANZOO_SQUAD_URL", f"http://127.0.0.1:{server.server_port}/squad/")
        monkeypatch.setenv("SPANZOO_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setitem(download.SQUAD_SHA256, "train", hashlib.sha256(CONTENT).hexdigest())
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def refusal():
    with pytest.raises(InputError, match=r"\A.*--train_file.*\Z") as caught:
        squad_file("train")
    assert not list(cache_folder().glob("*"))
    return str(caught.value)


def test_a_file_is_downloaded_once(server, capsys):
    path = squad_file("train")
    assert path.read_bytes() == CONTENT
    assert list(cache_folder().iterdir()) == [path] == [squad_file("train")]
    assert server.paths == ["/squad/train-v1.1.json"]
    printed = capsys.readouterr()
    assert "train-v1.1.json:" in printed.err
    assert not printed.out


def test_a_damaged_copy_is_fetched_again():
    squad_file("train").write_bytes(CONTENT[:-1])
    assert squad_file("train").read_bytes() == CONTENT


def test_the_official_dev_file_passes_the_check(server, public_data):
    server.content = gzip.decompress((public_data / "squad-v1.1-dev.json.gz").read_bytes())
    assert squad_file("dev").stat().st_size == download.SQUAD_BYTES["dev"]


@pytest.mark.parametrize(
    ("setting", "value", "cause"),
    [("content", b"<html>", "sha256"), ("status", 404, "HTTP 404"), ("withheld", 9, "stopped answering")],
)
def test_a_bad_reply_leaves_nothing(server, setting, value, cause):
    setattr(server, setting, value)
    assert cause in refusal()


@pytest.mark.parametrize("silent", [False, True])
def test_a_closed_or_silent_port(monkeypatch, silent):
    monkeypatch.setattr(download, "TIMEOUT_SECONDS", 0.1)
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if silent:
            port.listen()
        monkeypatch.setenv("SPANZOO_SQUAD_URL", f"http://127.0.0.1:{port.getsockname()[1]}")
        assert "no network" in refusal()


def test_a_mirror_that_is_not_an_address(monkeypatch):
    monkeypatch.setenv("SPANZOO_SQUAD_URL", "/data/squad")
    assert "SPANZOO_SQUAD_URL" in refusal()


def test_a_cache_that_cannot_be_written():
    cache_folder().touch()
    assert "SPANZOO_CACHE" in refusal()


def test_where_the_cache_is(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "xdg"))
    assert cache_folder() == tmp_path / "cache"
    monkeypatch.delenv("SPANZOO_CACHE")
    assert cache_folder() == tmp_path / "xdg/spanzoo"
    monkeypatch.setenv("XDG_CACHE_HOME", "")
    assert cache_folder() == tmp_path / ".cache/spanzoo"
