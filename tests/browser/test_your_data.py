"""A visitor brings a corpus, takes its trials away, and brings scores back."""

import io
import zipfile

from playwright.sync_api import expect

from spkexplore.audio.files import encode_audio
from tests.browser.serving import wait_until_idle
from tests.corpus_trees import zip_tree


def upload_file(page, name, data, index=0):
    box = page.get_by_test_id("stMain").locator("input[type=file]").nth(index)
    box.set_input_files({"name": name, "mimeType": "application/octet-stream", "buffer": data})


def test_an_upload_is_described_kept_private_and_forgotten(visit, voices):
    tree = {
        f"Mine/{who}/{number}.wav": encode_audio(test.samples, test.rate)
        for who in voices.test.speakers[:6]
        for number, test in enumerate(voices.test.of(who)[:4])
    }
    page = visit("Your_corpus")
    upload_file(page, "photo.zip", b"not a zip")
    expect(page.get_by_text("not a zip file")).to_be_visible(timeout=60_000)
    upload_file(page, "**mine**.zip", zip_tree(tree | {"Mine/zed/<b>.wav": b"RIFF"}))
    expect(page.get_by_text("zed/<b>.wav: not audio")).to_be_visible(timeout=60_000)
    wait_until_idle(page)
    counts = page.get_by_test_id("stMetricValue")
    assert counts.all_inner_texts() == ["3", "1", "20", "6", "24", "1"]

    other_tab = visit(page.url.rpartition("/")[2])
    expect(other_tab.get_by_text("an uploaded corpus that this tab does not have")).to_be_visible()
    expect(other_tab.get_by_test_id("stMetricValue")).to_have_count(0)
    page.get_by_role("button", name="Forget it").click()
    expect(counts.first).to_have_text("25", timeout=60_000)


def test_exported_trials_come_back_as_a_curve(visit):
    page = visit("Other_systems?compare=off")
    with page.expect_download(timeout=120_000) as download:
        page.get_by_role("button", name="Audio and trial list").click()
    archive = zipfile.ZipFile(io.BytesIO(download.value.path().read_bytes()))
    trials = [line.split() for line in archive.read("trials.txt").decode().splitlines()]
    assert {test for _, test, _ in trials} <= set(archive.namelist())

    perfect = [f"{enrol} {test} {(label == 'target') - 0.5}" for enrol, test, label in trials]
    upload_file(page, "short.txt", "\n".join(perfect[1:]).encode())
    expect(page.get_by_text("has no score for 1 of")).to_be_visible(timeout=60_000)
    upload_file(page, "oracle.txt", "\n".join(perfect).encode())
    row = page.get_by_role("row").filter(has_text="oracle")
    expect(row.get_by_role("cell").nth(1)).to_have_text("0.00", timeout=60_000)
    wait_until_idle(page)


def test_hand_ins_are_ranked_once_their_key_is_uploaded(visit):
    def format_lines(values):
        return "".join(f"m{i % 8} t{i // 8} {value}\n" for i, value in enumerate(values)).encode()

    labels = [int(i % 8 == i // 32) for i in range(256)]
    hand_ins = {
        "ann.txt": format_lines(v + 0.5 for v in labels),
        "bob.txt": format_lines([0.5] * 9),
    }
    page = visit("Other_systems?compare=off")
    upload_file(page, "class.zip", zip_tree(hand_ins))
    expect(page.get_by_text("has no score for")).to_have_count(2, timeout=60_000)
    page.get_by_text("mark a class").click()
    upload_file(page, "key.txt", format_lines(labels), index=1)
    expect(page.get_by_text("has no score for 247 of the 256")).to_be_visible(timeout=60_000)
    with page.expect_download(timeout=60_000) as download:
        page.get_by_role("button", name="Marks as CSV").click()
    _, ann, bob = download.value.path().read_text().splitlines()
    assert ann.startswith("1,ann,0.0,") and bob.startswith(",bob,,")
