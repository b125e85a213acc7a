"""The page's behaviour in Chromium, on real servers."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from bildtext.desk.state import Desk
from bildtext.desk.stream.feed import Feed
from bildtext.schema.record import ArticleRef
from bildtext.settings import Settings
from desk.helpers import build_message, build_record, serve_in_thread
from support.wire_files import build_article_xml, build_jpeg, build_photo_xml, build_photo_zip

CHROMIUM_FLAGS = (
    "--disable-gpu --disable-quic --disable-background-networking --disable-component-update --disable-sync"
)
ALLOWED_URL_PREFIXES = ("http://127.0.0.1:", "data:")
TIMEOUT_MS = 60_000
expect.set_options(timeout=TIMEOUT_MS)


@pytest.fixture(scope="module")
def browser():
    executable = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not executable:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=CHROMIUM_FLAGS.split())


@pytest.fixture
def open_page(browser):
    """A function that opens a page. An uncaught error, a CSP violation or a request to another host fails the test."""
    contexts, errors = [], []

    def open_monitored_page(url, editor=None, **options):
        contexts.append(browser.new_context(**{"locale": "en-GB"} | options))
        page = contexts[-1].new_page()
        page.set_default_timeout(TIMEOUT_MS)
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda log: "Content Security Policy" in log.text and errors.append(log.text))
        page.on("request", lambda request: request.url.startswith(ALLOWED_URL_PREFIXES) or errors.append(request.url))
        page.goto(url)
        if editor:
            page.fill("#editor", editor)
            page.keyboard.press("Escape")
        return page

    yield open_monitored_page
    for context in contexts:
        context.close()
    assert errors == []


def press_decision_key(desk, page, key, expected_toast):
    """Press `key`, expect a toast with `expected_toast`, and publish the decision's record."""
    with page.expect_response(lambda response: "/decision" in response.url or "/undo" in response.url):
        page.keyboard.press(key)
    expect(page.locator("#toast")).to_contain_text(expected_toast)
    desk.run_pipeline()


def test_every_action_works_by_keyboard(desk, open_page):
    article = build_article_xml(
        "a", links=["p"], body="Die Kapitänin Mara Lindqvist hat in Kiel eine neue Fähre getauft."
    )
    other_article = build_article_xml(
        "b", headline="Leuchtturm wird saniert", body="Der Leuchtturm bekommt ein neues Dach."
    )
    desk.run_pipeline(build_photo_zip("p", caption="Eine Frau steht an Deck."), article, other_article)
    page = open_page(desk.url, "Ada")
    press, caption, header = page.keyboard.press, page.locator(".caption .shown"), page.locator(".record > header")
    expect(page.locator("figure img")).to_have_js_property("naturalWidth", 96)

    suggested_caption = desk.get_entry("p").record.suggestions[0].caption
    press("s")
    press_decision_key(desk, page, "Enter", "Person named")
    expect(header).to_contain_text("Person named by Ada")
    expect(caption).to_contain_text(suggested_caption)

    press("e")
    page.keyboard.type(" <b>Ahoi</b>")
    press("Escape")
    press("d")
    expect(page.locator("#caption")).to_be_hidden()
    press("u")
    expect(page.locator("#caption")).to_be_visible()
    press_decision_key(desk, page, "Control+Enter", "Saved")
    expect(caption).to_contain_text("<b>Ahoi</b>")

    press_decision_key(desk, page, "r", "Rejected")
    expect(header).to_contain_text("Rejected by Ada")
    expect(page.locator("main img")).to_have_count(0)
    press_decision_key(desk, page, "u", "Undone")
    expect(caption).to_contain_text("<b>Ahoi</b>")

    press("c")
    page.keyboard.type("leuchtturm\n")
    expect(page.locator("[data-article=b]")).to_be_focused()
    press_decision_key(desk, page, "Enter", "Article changed")
    expect(page.locator(".from-article")).to_contain_text("Leuchtturm wird saniert")
    expect(page.locator("#rows [aria-current]")).to_contain_text("Changed elsewhere")
    expect(header).to_contain_text("Article changed by Ada")

    press_decision_key(desk, page, "a", "Accepted")
    published = desk.environment.read_latest_records()["p", "b"]
    assert (published["status"], published["review"]["editor"]) == ("ready", "Ada")

    press("?")
    expect(page.get_by_role("dialog", name="Keyboard")).to_be_visible()
    press("Escape")
    press("l")
    expect(header).to_contain_text("Freigegeben von Ada")


def test_draft_survives_new_article_and_concurrent_edit_but_not_withdrawal(desk, open_page):
    desk.run_pipeline(build_photo_zip("p"))
    page = open_page(desk.url, "Ada")
    field, conflict = page.locator("#caption"), page.locator(".conflict")
    page.keyboard.press("e")
    field.fill("Adas Text")
    page.keyboard.press("Home")

    desk.run_pipeline(build_article_xml("a", links=["p"]))
    expect(conflict).to_contain_text("in Betrieb genommen")
    expect(page.locator("#rows li")).to_have_count(1)
    desk.post_decision(
        desk.get_entry("p"), "Ben", "edit", caption="Bens Text.", alt_text="Bens Fähre."
    ).raise_for_status()
    desk.run_pipeline()
    expect(conflict).to_contain_text("Edited by Ben")
    page.keyboard.type("Nur ")
    expect(field).to_have_value("Nur Adas Text")

    page.wait_for_timeout(1000)  # the page ignores decisions for a second after a record changes
    page.keyboard.press("Control+Enter")
    expect(conflict).to_be_focused()
    press_decision_key(desk, page, "m", "Saved")
    assert (desk.get_entry("p").record.caption, desk.get_entry("p").record.alt_text) == ("Nur Adas Text", "Bens Fähre.")

    expect(page.locator(".decided")).to_contain_text("Edited by Ada")
    page.keyboard.press("e")
    page.keyboard.type("!")
    desk.run_pipeline(build_photo_xml("p", version=2, status="withheld"))
    expect(page.locator(".record")).to_contain_text("Withheld by the agency")
    expect(page.locator("main img, main textarea")).to_have_count(0)
    assert "Adas Text" not in page.content()


def test_new_rows_do_not_shift_the_selected_row(open_page):
    feed = Feed()
    feed.add_messages(
        [
            build_message(build_record(f"p{index}", f"Boot {index}", ("ready", "review")[index % 2]), index)
            for index in range(70)
        ]
    )
    with serve_in_thread(Desk(Settings(), feed, None)) as url:
        page = open_page(url)
        rows, selected_row = page.locator("#rows li"), page.locator("#rows [aria-current]")
        rows.nth(2).click()
        initial_box = selected_row.bounding_box()
        feed.add_messages([build_message(build_record("new", "Ein Kutter"), 70)])
        expect(page.locator("#new")).to_contain_text("1 new")
        assert (selected_row.bounding_box(), rows.count()) == (initial_box, 50)
        page.keyboard.press("n")
        expect(selected_row).to_contain_text("Ein Kutter")

        rows.last.click()
        page.keyboard.press("j")
        expect(selected_row).to_contain_text("Boot 19")
        expect(rows).to_have_count(71)
        page.keyboard.press("2")
        expect(rows).to_have_count(35)
        page.keyboard.press("/")
        page.keyboard.type("boot 33\n")
        expect(page.locator(".caption .shown")).to_have_text("Boot 33")
        expect(page.locator("#filters b")).to_have_text(["1", "1", "0", "0", "0"])

        phone = open_page(url, viewport={"width": 360, "height": 700}, has_touch=True, is_mobile=True)
        phone.locator("#rows li").nth(1).tap()
        expect(phone.get_by_role("button", name="Reject")).to_be_in_viewport(ratio=1)
        assert phone.evaluate("document.documentElement.scrollWidth") == 360
        phone.go_back()
        expect(phone.locator("#rows")).to_be_visible()


def test_draft_moves_to_successor_while_another_record_is_open(open_page):
    feed = Feed()
    feed.add_messages([build_message(build_record("q", "Ein Kutter"), 0), build_message(build_record("p"), 1)])
    with serve_in_thread(Desk(Settings(), feed, None)) as url:
        page = open_page(url)
        page.keyboard.press("e")
        page.fill("#caption", "Adas Text")
        page.keyboard.press("Escape")
        page.keyboard.press("j")
        expect(page.locator(".caption .shown")).to_have_text("Ein Kutter")
        paired = build_record("p", "Mit Artikel", article=ArticleRef("a", 1, "link", 1))
        feed.add_messages(
            [build_message(paired, 2), build_message(build_record("p", status="withdrawn", reasons=("superseded",)), 3)]
        )
        expect(page.locator("#rows .typed")).to_contain_text("Mit Artikel")
        page.keyboard.press("k")
        expect(page.locator(".conflict:visible")).to_contain_text("Mit Artikel")
        expect(page.locator("#caption")).to_have_value("Adas Text")


def test_dropped_files_are_captioned_and_api_docs_load_no_external_resource(stack, open_page):
    with serve_in_thread(Desk(stack.settings, Feed(), None)) as url:
        page = open_page(url)
        for name, content in (("x.jpg", build_jpeg()), ("a.xml", build_article_xml("a"))):
            files = page.evaluate_handle(
                "([name, bytes]) => { const files = new DataTransfer();"
                " files.items.add(new File([new Uint8Array(bytes)], name)); return files }",
                [name, list(content)],
            )
            page.dispatch_event("body", "drop", {"dataTransfer": files})
        expect(page.locator(".result .from-article")).to_contain_text("Kiel eröffnet eine neue Fähre")
        expect(page.locator(".result img")).to_have_js_property("naturalWidth", 96)
        page.get_by_role("link", name="API").click()
        page.set_input_files("[type=file]", {"name": "x.jpg", "mimeType": "image/jpeg", "buffer": build_jpeg()})
        with page.expect_response("**/v1/captions") as response:
            page.get_by_role("button", name="Execute").click()
        [record] = response.value.json()["records"]
        assert record["scene"] and not record["article"]
