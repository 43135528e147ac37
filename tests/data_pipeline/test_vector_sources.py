import gzip
import io
import json
import socket
import threading
import zipfile
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
import safetensors.numpy
from huggingface_hub import hf_hub_download

from data_pipeline import vector_sources
from data_pipeline.errors import InputError
from data_pipeline.vector_sources import load_vectors

TEXT = b"the 127 -2 3\n, 4 127 6\n1990 7 8 -127\n"
ROWS = [[0, 0, 0], [0, 0, 0], [127, -2, 3], [4, 127, 6], [7, 8, -127]]
VOCABULARY = ["[PAD]", "[unused0]", "the", "[UNK]", "[CLS]", "<s>", "[", "##s", "\u2028", "Cat"]


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def refusal(source):
    with pytest.raises(InputError, match=r"\A--word_vectors=.*\Z") as caught:
        load_vectors(str(source))
    return str(caught.value)


@pytest.fixture(autouse=True)
def no_hub(monkeypatch):
    monkeypatch.setattr(vector_sources, "hf_hub_download", lambda *_, **__: pytest.fail("asked the hub"))


@pytest.fixture
def write(tmp_path):
    def write(content, name="v.txt"):
        (tmp_path / name).write_bytes(content)
        return str(tmp_path / name)

    return write


@pytest.fixture
def model(tmp_path, write):
    write("\n".join(VOCABULARY).encode() + b"\n", "vocab.txt")
    write(json.dumps({"do_lower_case": False}).encode(), "tokenizer_config.json")
    table = np.arange(len(VOCABULARY), dtype=np.float16)[:, None]
    write(safetensors.numpy.save({"bert.embeddings.word_embeddings.weight": table}), "model.safetensors")
    return tmp_path


@pytest.fixture
def use_hub(monkeypatch, tmp_path):
    def use_hub(port):
        endpoint = f"http://127.0.0.1:{port}"
        download = partial(hf_hub_download, endpoint=endpoint, cache_dir=tmp_path, token=False)
        monkeypatch.setattr(vector_sources, "hf_hub_download", download)

    return use_hub


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("v.txt", TEXT),
        ("header.vec", b"3 3\n" + TEXT.replace(b"\n", b" \n")),
        ("windows.txt", b"\xef\xbb\xbf" + TEXT.replace(b"\n", b"\r\n\r\n")),
        ("tabs.tsv", TEXT.replace(b" ", b"\t")),
        ("aligned.txt", TEXT.replace(b" ", b"   ")),
        ("phrases.txt", b". . . 1 2 3\n" + TEXT + b"us route 66 1 2 3\n\xc2\xa0 1 2 3\n"),
        ("unusable.txt", b"[UNK] 1 2 3\n##s 1 2 3\nn't 1 2 3\n" + TEXT),
        ("v.txt.gz", gzip.compress(TEXT, mtime=0)),
        ("v.zip", zipped({"v/": b"", "v/v.txt": TEXT, "__MACOSX/v/._v.txt": b"\0"})),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_forms_of_a_text_file(write, name, content):
    vectors = load_vectors(write(content, name), words=["##s"])
    assert (vectors.pieces, vectors.lowercase) == (("[PAD]", "[UNK]", "the", ",", "1990"), True)
    assert vectors.table.tolist() == ROWS


def test_a_lowercase_file_keeps_frequent_and_training_words_folded(write):
    path = write("café 127 1\ncafe 127 2\nof 127 3\nrare x y\nzürich 127 4\n".encode())
    vectors = load_vectors(path, words={"ZURICH", "absent"}, frequent=2)
    assert vectors.pieces[2:] == ("cafe", "of", "zurich")
    assert vectors.table[2:, 1].tolist() == [1, 3, 4]


def test_a_capital_anywhere_makes_a_file_cased(write):
    vectors = load_vectors(write("café 1 1\nparis 1 2\nParis 1 3\n".encode()), words={"Paris"}, frequent=1)
    assert (vectors.pieces[2:], vectors.lowercase) == (("café", "Paris"), False)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("v.txt", TEXT + b"short 1 2\n", "line 4 has 2 numbers, where 3"),
        ("v.txt", TEXT + b"long 1 2 3 4\n", "line 4 has 4 numbers, where 3"),
        ("v.txt", b"3 4\n" + TEXT, "line 2 has 3 numbers, where 4"),
        *[
            ("v.txt", TEXT + b"odd 1 %s 3\n" % value, "line 4 has a value")
            for value in (b"nan", b"1e99", b"x")
        ],
        ("v.txt", b"the,1,2\n", "line 1 is not a word followed by numbers"),
        ("v.txt", b"", "no word vectors"),
        ("v.bin", b"1 1\nthe \x00\x00\x80\xbf", "not UTF-8"),
        ("v.gz", gzip.compress(TEXT, mtime=0)[:-9], "cannot read v.gz"),
        ("v.zip", TEXT, "cannot read v.zip"),
        ("v.zip", zipped({"a.txt": TEXT, "b.txt": TEXT}), "a.txt, b.txt"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_text_file(write, name, content, cause):
    assert cause in refusal(write(content, name))


@pytest.mark.parametrize(("given", "loaded"), [(0.01, 0.5), (0.24, 0.5), (0.26, 0.26), (3, 3), (0, 0)])
def test_only_a_quiet_table_is_scaled_to_gloves(write, given, loaded):
    table = load_vectors(write(f"a {given} -{given}\nb 0 0\n".encode())).table
    np.testing.assert_allclose(table, [[0, 0], [0, 0], [loaded, -loaded], [0, 0]], rtol=1e-4)


def test_pca_keeps_the_axes_of_greatest_variance(write):
    path = write(b"a 9 5 7\nb 9 -3 7\nc 9 1 9\nd 9 1 5\n")
    expected = [[0, 0], [0, 0], [4, 0], [-4, 0], [0, 2], [0, -2]]
    vectors = load_vectors(path, size=2)
    np.testing.assert_allclose(vectors.table, expected, atol=1e-3)
    assert np.array_equal(vectors.table, vectors.rounded().table)
    assert np.array_equal(load_vectors(path, size=50).table, load_vectors(path).table)
    with pytest.raises(InputError, match="at least 1"):
        load_vectors(path, size=0)


def test_glove_by_name(write, monkeypatch):
    archive = write(zipped({"glove.6B.50d.txt": b"other 1\n", "glove.6B.100d.txt": TEXT}), "glove.6B.zip")
    files = {("stanfordnlp/glove", "glove.6B.zip"): archive}
    monkeypatch.setattr(vector_sources, "hf_hub_download", lambda *file, **_: files[file])
    assert load_vectors("glove.6B.100d").table.tolist() == ROWS
    assert "glove.840B.300d" in refusal("glove.6B.25d")


@pytest.mark.parametrize("source", ["v.txt", "data/v.vec", "./model", "~/no model", "a/b/c", "here/v", ""])
def test_a_missing_path_is_not_looked_up(tmp_path, monkeypatch, source):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path)
    assert "no such file" in refusal(source)


def test_a_model_folder(model):
    vectors = load_vectors(str(model))
    assert (vectors.pieces, vectors.lowercase) == (("[PAD]", "[UNK]", "the", "[", "##s", "Cat"), False)
    np.testing.assert_allclose(vectors.table[:, 0], [0, *np.array([3, 2, 6, 7, 9]) - 5.4], atol=1e-3)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("vocab.txt", b"the 100\nof 90\n", "no WordPiece vocabulary"),
        ("vocab.txt", b"[UNK]\n" + b"##s\n" * 20, "no word embedding"),
        ("model.safetensors", b"version 1", "cannot read the model"),
        ("tokenizer_config.json", b"{", "cannot read the model"),
    ],
)
def test_a_bad_model_folder(model, write, name, content, cause):
    write(content, name)
    assert cause in refusal(model)
    (model / name).unlink()
    assert f"has no {name}" in refusal(model)


@pytest.mark.parametrize(
    ("status", "code", "cause"),
    [
        (401, "RepoNotFound", "no public some/model"),
        (404, "EntryNotFound", "WordPiece"),
        (404, "", "no public vocab.txt"),
        (503, "", "503"),
    ],
)
def test_the_hub_refuses(use_hub, status, code, cause):
    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(status)
            self.send_header("X-Error-Code", code)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        use_hub(server.server_port)
        message = refusal("some/model")
        server.shutdown()
    assert cause in message


def test_no_network(use_hub):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        use_hub(closed.getsockname()[1])
        assert "check the network" in refusal("some/model")


def test_the_default_model_loads_and_then_needs_no_network(monkeypatch):
    monkeypatch.setattr(vector_sources, "hf_hub_download", hf_hub_download)
    vectors = load_vectors(size=256)
    assert (vectors.table.shape, vectors.lowercase) == ((29_525, 256), True)
    unit = vectors.table[1:] / np.linalg.norm(vectors.table[1:], axis=1, keepdims=True)
    nearest = np.argsort(-unit @ unit[vectors.pieces.index("king") - 1])[:5]
    assert "kings" in [vectors.pieces[row + 1] for row in nearest]

    monkeypatch.setattr(vector_sources, "hf_hub_download", lambda *_, **__: pytest.fail("asked the hub"))
    assert np.array_equal(load_vectors(size=256).table, vectors.table)
