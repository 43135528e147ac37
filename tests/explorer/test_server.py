import http.client
import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

ASKED = {"question": "When was the mill built?", "context": "🎉 The mill was built in 1843."}


def call(url, path="/api/answer", body=None, **headers):
    """The response, and its JSON."""
    connection = http.client.HTTPConnection(urlsplit(url).netloc)
    data = body if body is None or isinstance(body, bytes) else json.dumps(body)
    connection.request("POST" if data else "GET", path, data, {"Content-Type": "application/json"} | headers)
    response = connection.getresponse()
    result = json.load(response)
    connection.close()
    return response, result


def test_an_answer_comes_with_runners_up_and_tensors(url):
    response, result = call(url, body=ASKED)
    assert ASKED["context"][result["start"] : result["end"]] == result["answer"] != ""
    assert result["score"] == result["answers"][0]["score"] >= result["answers"][4]["score"] > 0
    assert result["context_words"][1] == ["The", 2, 5]
    assert sum(result["tensors"]["question_to_context"]) == pytest.approx(1, abs=1e-3)
    assert "default-src 'self'" in response.headers["Content-Security-Policy"]


def test_a_lone_surrogate_keeps_its_place(url):
    _, result = call(url, body=ASKED | {"context": "\ud83c in 1843"})
    assert result["context_words"] == [["\ud83c", 0, 1], ["in", 2, 4], ["1843", 5, 9]]


@pytest.mark.parametrize(
    ("body", "status", "why"),
    [
        pytest.param(b"{", 400, "not valid JSON", id="cut short"),
        pytest.param(b"\xff\xfe\xfd", 400, "not valid JSON", id="not text"),
        pytest.param(b"[" * 100_000, 400, "not valid JSON", id="deep"),
        (["a"], 400, "JSON object"),
        ({"question": "Who?"}, 400, '"context" must be given'),
        (ASKED | {"question": 7}, 400, "as a string"),
        (ASKED | {"question": " "}, 400, "the question is empty"),
        (ASKED | {"question": "why " * 300}, 400, "over 256 words"),
        (ASKED | {"handle_impossible_answer": "yes"}, 400, "true or false"),
        (ASKED | {"reader": "models/pretrained/bidaf"}, 400, "one of bidaf, mpcm"),
        (ASKED | {"reader": []}, 400, "one of bidaf, mpcm"),
        (ASKED | {"context": "字" * 12_001}, 413, "over 12,000 words"),
        (ASKED | {"context": "a" * 1_000_000}, 413, "over 1,000,000 bytes"),
    ],
)
def test_a_bad_request_is_told_why(url, body, status, why):
    response, result = call(url, body=body)
    assert response.status == status
    assert why in result["error"]


def test_requests_that_another_site_could_send_are_refused(url):
    assert call(url, body=ASKED, **{"Content-Type": "text/plain"})[0].status == 415
    assert call(url, "/api/gallery", Host="elsewhere.invalid")[0].status == 400
    assert call(url, "/api/gallery", Host="localhost:8000")[0].status == 200


def test_eight_clients_each_get_their_own_answer(url):
    bodies = [ASKED | {"context": "Yes. " * n + ASKED["context"]} for n in range(32)]
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda body: call(url, body=body)[1], bodies))
    assert [len(each["tensors"]["start"]) for each in results] == [8 + 2 * n for n in range(32)]


def test_the_gallery_groups_by_f1_and_keeps_twenty_of_a_group(url):
    while not (state := call(url, "/api/gallery")[1])["done"]:
        time.sleep(0.1)
    assert state["scored"] == state["total"] == 28
    assert [each["f1"] for each in state["groups"]["perfect"]] == [1, 1, 1]
    assert [each["true_spans"] for each in state["groups"]["poor"]] == [[[0, 1]]] * 20


@pytest.mark.parametrize(
    ("flag", "why"),
    [
        ("--port={port}", "already in use"),
        ("--compare=nobody", "no reader"),
        ("--data_file=no", "no such file"),
    ],
)
def test_a_mistake_gets_one_line(url, flag, why):
    command = [sys.executable, "-m", "explorer", flag.format(port=urlsplit(url).port)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert result.returncode == 1
    assert why in result.stderr
    assert result.stderr.count("\n") == 1
