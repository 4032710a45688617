"""A refused upload is settled in the page, by a choice of level, a pattern or a manifest."""

from playwright.sync_api import expect

from tests.browser.serving import wait_until_idle
from tests.corpus_trees import build_tree, zip_tree

NAMES = ["ann", "bob", "cyd", "dee", "eve", "fay"]
TIMEOUT = 60_000


def upload_file(page, name, data):
    wait_until_idle(page)
    uploader = page.get_by_test_id("stMain").locator("input[type=file]")
    uploader.set_input_files({"name": name, "mimeType": "application/octet-stream", "buffer": data})


def expect_text(page, text):
    expect(page.get_by_text(text).first).to_be_visible(timeout=TIMEOUT)


def test_a_refused_zip_loads_after_a_choice_a_pattern_or_a_manifest(visit):
    page = visit("Your_corpus")
    paths = (f"{('leeds', 'york')[i % 2]}/{n}/{j}.wav" for i, n in enumerate(NAMES) for j in "12")
    upload_file(page, "cities.zip", zip_tree(build_tree(paths)))
    expect_text(page, "Which folders of cities.zip")
    wait_until_idle(page)
    page.get_by_role("button", name="6 speakers (ann, bob, cyd").click(timeout=TIMEOUT)
    expect_text(page, "6 speakers (ann, bob, cyd, …): 3 enrolled")

    flat = build_tree(f"7_{name}_{take}.wav" for name in NAMES[1:] for take in "12")
    upload_file(page, "flat.zip", zip_tree(flat))
    expect_text(page, "flat: has 0 speakers")
    wait_until_idle(page)
    page.get_by_role("textbox", name="Speaker pattern").fill("{digit}_{speaker}_{take}")
    page.keyboard.press("Enter")
    expect_text(page, "5 speakers (bob, cyd, dee, …)")

    rows = [f"{path};*{path[2:5]}*;{path[6]}" for path in flat]
    upload_file(page, "calls.csv", "\n".join(["File;Speaker;Session", *rows]).encode())
    expect_text(page, "Now add the zip that calls.csv describes")
    upload_file(page, "calls.zip", zip_tree(flat))
    expect_text(page, "5 speakers (*bob*, *cyd*, *dee*, …)")
    expect_text(page, "Enrolment and test never share a session")
