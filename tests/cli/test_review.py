"""The owner's loop, through the commands and a real browser."""

import csv
import re
import shutil
from pathlib import Path

import pytest
from bag_router import BagRouter
from parrot import Parrot
from playwright.sync_api import expect, sync_playwright

import kdc
from kdc import Utterance
from kdc.cli import console
from kdc.reports.review import review_page

PARCELS = [f"track the parcel with my {thing}" for thing in ("shoes", "books", "keys", "socks", "toys")]
AWKWARD = [
    "=1+1",
    '@a,"b";=2',
    "-5 degrees",
    "+44 20",
    "007",
    "TRUE",
    "text",
    "'quoted\\",
    "</script><img src=x onerror='document.title=1'> {{ 7 }} &lt;",
    "天气 🍕 \u202eabc\x00",
    "long " * 400 + "end",
]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 375, "height": 700}) as context:
        yield context.new_page()


def download(page, path):
    with page.expect_download() as started:
        page.get_by_role("button", name="Download CSV").click()
    started.value.save_as(path)
    return path


def test_label_download_add_and_route(run, router, page):
    router.save("old.keras")
    Path("traffic.txt").write_text("\n".join(["order a pizza", *PARCELS]))
    [found] = run("review", "old.keras", "traffic.txt", "--html", "page.html").lines
    [group] = found["groups"]
    assert sorted(request["text"] for request in group["requests"]) == sorted(PARCELS)

    page.goto(Path("page.html").resolve().as_uri())
    page.get_by_label("The group’s label").fill("parcels")
    page.get_by_text("Its requests").click()
    page.locator(".member", has_text="toys").get_by_role("checkbox").uncheck()
    page.reload()
    expect(page.locator("#count")).to_have_text("4 labelled")
    download(page, "labelled.csv")
    assert kdc.read_utterances("labelled.csv") == [Utterance(text, "parcels") for text in PARCELS[:4]]

    assert run("add", "old.keras", "labelled.csv", "-o", "new.keras").status == 0
    [answer] = run("route", "new.keras", "--text", PARCELS[4], "--explain", "labelled.csv").lines
    nearest = answer["explanation"]["examples"][0]
    assert (answer["domain"], answer["explanation"]["shortfall"]) == ("parcels", None)
    assert (nearest["file"], nearest["text"]) == ("labelled.csv", PARCELS[nearest["place"] - 2])


def test_texts_stay_text_in_the_page_and_the_download(page, tmp_path):
    context = {"enabled": ("rain", "=x"), "history": ('a;=1,"b"', "-2"), "group": "007"}
    rows = [Utterance(AWKWARD[0], **context), *map(Utterance, AWKWARD[1:])]
    router = BagRouter("rain", "<b>taxi</b>")
    (path := tmp_path / "page.html").write_text(
        review_page(kdc.review(router, rows), router.domains), "utf-8"
    )
    page.goto(path.as_uri())
    expect(page.get_by_role("button", name="Download CSV")).to_be_disabled()
    expect(page.locator("#requests")).to_contain_text(AWKWARD[8])
    assert page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 375

    for button in page.get_by_role("button", name="<b>taxi</b>").all():
        button.dispatch_event("click")
    page.locator("#requests article", has_text="=1+1").get_by_role("button", name="Out of scope").click()
    download(page, labelled := tmp_path / "labelled.csv")
    assert kdc.read_utterances(labelled, labelled=True) == [
        Utterance(AWKWARD[0], "oos", **context),
        *(Utterance(text, "<b>taxi</b>") for text in AWKWARD[1:]),
    ]
    for separator in ",;":  # A spreadsheet's depends on its language.
        with labelled.open(encoding="utf-8-sig", newline="") as file:
            cells = [cell for row in csv.reader(file, delimiter=separator) for cell in row]
        assert not [cell for cell in cells if re.match(r" *[-=+@\d]|TRUE", cell)]


def test_a_group_s_label_reaches_the_requests_that_are_not_shown(page, tmp_path):
    router, rows = BagRouter("rain"), [Utterance(f"refund my last order {n}") for n in range(150)]
    (path := tmp_path / "page.html").write_text(
        review_page(kdc.review(router, rows, to_label=0), []), "utf-8"
    )
    page.goto(path.as_uri())
    page.get_by_label("The group’s label").fill("refund")
    assert page.locator(".member").count() == 100
    labelled = kdc.read_utterances(download(page, tmp_path / "labelled.csv"))
    assert labelled == [Utterance(row.text, "refund") for row in rows]


def test_what_a_terminal_shows(run, monkeypatch):
    monkeypatch.setattr(type(console.stdout), "is_terminal", True)
    monkeypatch.setattr(kdc, "load", lambda _: BagRouter("rain", "taxi"))
    Path("traffic.txt").write_text("\n".join(["rain", *PARCELS]))
    Path("train.csv").write_text("said,label\nwet day,rain\nwet week,rain\nmy cab,taxi\nmy cab now,taxi\n")

    def shown(*words):
        return " ".join(re.sub(r"\x1b\[\d+m", "", run(*words, "--train-column", "text=said").out).split())

    text = shown("review", "m", "traffic.txt", "--train", "train.csv")
    assert "requests rejected doubtful 6 5 0 Candidate intents: 1 " in text
    assert text.endswith("mislabelled: 0 Intents that overlap: 0")
    text = shown("route", "m", "--text", "my wet cab taxi", "--enabled", "taxi", "--explain", "train.csv")
    assert "Rejected: in_scope is 0.250, 0.050 below the threshold of 0.300." in text
    assert "taxi +2.0 +0.25 (rejected)" in text and "(the enabled set) +1.0" in text
    assert "my cab taxi 0.71 train.csv, line 4" in text


@pytest.mark.parametrize(
    ("words", "remedy"),
    [
        ("review export rows.csv", "give the .keras file"),
        ("route export --text a --explain rows.csv", "give the .keras file"),
        ("review export rows.csv --html rows.csv", "rows.csv"),
        ("review export rows.csv --train other.csv", "--train-column text="),
        ("review export - --train -", "both be stdin"),
        ("route export - --explain -", "both be stdin"),
    ],
)
def test_refusals(run, monkeypatch, words, remedy):
    monkeypatch.setattr(kdc, "load", lambda _: Parrot(["a"]))
    Path("rows.csv").write_text("text,label\nhello,a\n")
    Path("other.csv").write_text("said,meant,when\nhello,a,now\n")
    failed = run(*words.split())
    assert failed.status == 1 and remedy in failed.err
