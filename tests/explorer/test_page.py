"""The page, driven in headless Chromium."""

import re

import pytest

from tests.explorer.conftest import CONTEXT, MARKUP

expect = pytest.importorskip("playwright.sync_api").expect


def ask(page, question, context):
    page.fill("#question", question)
    page.fill("#context", context)
    expect(page.locator(".passage").first).to_have_js_property("textContent", context)
    expect(page.locator(".panel[aria-busy=true]")).to_have_count(0)


def marked(page, name):
    return "".join(page.locator(".passage").first.locator(f".{name}").all_text_contents())


def test_typing_marks_the_answer_and_pointing_links_the_views(page, url):
    page.goto(url)
    ask(page, "When was the mill built?", "The mill was built in ")
    page.locator("#context").press_sequentially("1843, of oak.")
    expect(page.locator(".passage").first).to_have_text("The mill was built in 1843, of oak.")
    panel = page.locator(".panel").first
    assert marked(page, "predicted") == panel.locator(".answer").text_content() != ""
    assert panel.locator(".cloud .predicted").count() >= 1
    runner_up = panel.locator(".candidates button").nth(2)
    runner_up.click()
    assert marked(page, "predicted") == runner_up.locator("bdi").text_content()

    panel.locator(".passage [data-word='1']").hover()
    expect(panel.locator(".cloud .pointed")).to_have_text("mill")
    expect(panel.locator(".cursor:visible")).to_have_count(3)

    # The middle of the last of the heat map's 10 columns, in the second of its 6 rows.
    cells = panel.locator("[data-chart=matrix] .nsewdrag")
    box = cells.bounding_box()
    cells.hover(position={"x": box["width"] * 0.95, "y": box["height"] * 0.25}, force=True)
    expect(panel.locator(".reading .pointed")).to_have_text(["was", "."])
    expect(panel.locator(".shading")).to_contain_text("“was”")
    cursor = panel.locator("[data-chart=matrix] .cursor").bounding_box()
    assert cursor["x"] == pytest.approx(box["x"] + box["width"] * 0.9, abs=1)

    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 0.55, box["y"] + box["height"] * 0.25, steps=3)
    page.mouse.up()
    expect(panel.locator("[data-chart=ends] .xtick")).to_have_text(["1843", ",", "of", "oak", "."])

    page.fill("#question", "")
    expect(panel.locator(".status")).to_have_text("Type a question and a context.")


def test_markup_and_emoji_stay_text_in_two_readers_and_in_the_link(page, url):
    page.goto(url)
    page.select_option("[name=beside]", "mpcm")
    question, context = f"{MARKUP} When was the mill built?", CONTEXT.replace("\r", "") + " 👩‍🔬"
    ask(page, question, context)
    expect(page.locator(".name")).to_have_text(["bidaf answers", "mpcm answers"])
    assert marked(page, "predicted") == page.locator(".answer").first.text_content() != ""
    assert page.locator("main img, main b, main script").count() == 0
    assert {"<", "&"} <= set(page.locator("[data-chart=matrix] .ytick").all_text_contents())

    page.locator(".passage [data-word='0']").first.hover()
    expect(page.locator(".passage .pointed")).to_have_text(["🎉", "🎉"])
    matches = page.locator("[data-chart=matches] .nsewdrag")
    matches.hover(position={"x": 2, "y": 1}, force=True)
    expect(page.locator(".readout").last).to_contain_text(
        re.compile("🎉 · relevancy.*full forward, perspective 1:")
    )

    link = page.url
    page.goto("about:blank")
    page.goto(link)
    expect(page.locator("#question")).to_have_value(question)
    expect(page.locator(".passage").last).to_have_js_property("textContent", context)


def test_the_keyboard_opens_a_gallery_example_and_moves_through_its_words(page, url):
    page.goto(url)
    expect(page.locator("[data-group=perfect] button")).to_have_count(3)
    page.locator("[data-group=perfect] summary").press("Enter")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator(".truths").first).to_have_text("True: 1843")
    assert marked(page, "true") == "1843"  # which follows an emoji and a CRLF

    for key in ("End", "ArrowLeft", "ArrowDown"):
        page.locator(".passage").first.press(key)
    expect(page.locator(".reading .pointed")).to_have_text(["When", "oak"])
    page.locator("[data-group=poor] summary").click()
    expect(page.locator("[data-group=poor] .question").first).to_contain_text(MARKUP)


def test_five_thousand_words_fit_a_phone(page, url):
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(url)
    filler = "Rain fell softly over the quiet fields all night long. " * 250
    ask(page, "When was the mill built?", f"{filler}The mill was built in 1843. {filler}")
    answer = page.locator(".passage .predicted").first
    page.locator(".passage").first.scroll_into_view_if_needed()
    expect(answer).to_be_in_viewport()
    assert marked(page, "predicted") == page.locator(".answer").first.text_content()
    page.get_by_role("button", name="All 5,507 words").click()
    expect(page.locator(".zoom").first).to_have_text("Zoom to answer")
    assert page.evaluate("document.documentElement.scrollWidth") == 375
