"""One server and one browser, shared by all the explorer's tests."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys

import pytest

MARKUP = "</script><img src=x onerror=alert(1)> <b>&amp;</b>"
CONTEXT = f"🎉 {MARKUP}\r\nThe mill was built in 1843. Its wheel is made of oak."


@pytest.fixture(scope="package")
def data_file(tmp_path_factory):
    """25 questions that no reader gets right, and 3 others."""
    rows = [{"question": f"{MARKUP} {n}: when was the mill built?", "answer": "🎉"} for n in range(25)]
    rows += [{"question": "When was the mill built?", "answer": "1843"}] * 3
    path = tmp_path_factory.mktemp("explorer") / "data.jsonl"
    path.write_text("\n".join(json.dumps(row | {"context": CONTEXT}) for row in rows))
    return path


@pytest.fixture(scope="package")
def url(data_file):
    command = [sys.executable, "-m", "explorer", "--port=0", f"--data_file={data_file}"]
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs ignore it
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0]
            server.send_signal(signal.SIGINT)
            assert server.wait(30) in (0, 130)
        finally:
            server.kill()


@pytest.fixture(scope="package")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium,
            args=["--disable-gpu", "--disable-quic"],
            env=os.environ | {"LD_PRELOAD": ""},  # it has an allocator of its own
        )


@pytest.fixture
def page(browser):
    """A page that must raise no console error and no dialog."""
    page, problems = browser.new_page(viewport={"width": 1400, "height": 1200}), []
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    for event in ("pageerror", "dialog"):
        page.on(event, lambda problem: problems.append(problem))
    yield page
    page.close()
    assert not problems
