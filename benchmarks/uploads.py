"""The server's memory under the heaviest uploads at once: `python -m benchmarks.uploads`.

One tab uploads a 475 MB score table, eight upload 30 minutes of speech each, and one uploads a
small zip of 384 kHz audio. The server runs on loopback. Exits with 1 on a traceback or over 3 GB.
"""

import io
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil

from spkexplore.audio.files import encode_audio
from spkexplore.corpus.loading import load_corpus
from tests.browser.client import TabClient
from tests.browser.serving import run_server

TABLE_BYTES, RECORDING_COUNT, TARGET_MB = 475_000_000, 8, 3072


def create_score_table() -> bytes:
    """Rows of model, test, score and label; each block of 100,000 rows has its own model."""
    scores = np.random.default_rng(0).normal(size=100_000)
    block = "".join(
        f"MODEL,test{index:06d},{score + 2 * (index % 50 == 0):.6f},"
        f"{'nontarget' if index % 50 else 'target'}\n"
        for index, score in enumerate(scores)
    ).encode()
    blocks = (block.replace(b"MODEL", b"m%04d" % n) for n in range(TABLE_BYTES // len(block)))
    return b"".join([b"model,test,score,label\n", *blocks])


def create_high_rate_zip() -> bytes:
    """Four speakers with a 90 s tone each, at 384 kHz, which compresses to almost nothing."""
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as writer:
        for speaker in range(4):
            period = 0.3 * np.sin(np.linspace(0, 2 * np.pi, 1000 + speaker, endpoint=False))
            samples = np.resize(period.astype(np.float32), 90 * 384_000)
            writer.writestr(f"speaker{speaker}/tone.wav", encode_audio(samples, 384_000))
    return archive.getvalue()


def run_upload(url: str, page: str, widget: str, name: str, content: bytes) -> TabClient:
    """Upload in a new tab, which stays open, and print the outcome."""
    client = TabClient(url, page)
    client.run_page()
    start_time = time.perf_counter()
    client.upload_file(widget, name, content)
    errors = client.get_errors()
    client.wait_for_jobs()
    outcome = " ".join(errors or client.get_errors())[:200] or "accepted"
    print(
        f"{name}, {len(content) / 1e6:.1f} MB, {time.perf_counter() - start_time:.0f} s: {outcome}"
    )
    return client


def main() -> int:
    corpus = load_corpus()
    speech = np.concatenate([recording.samples for recording in corpus.enrol])
    wav = encode_audio(np.resize(speech, 1799 * corpus.rate), corpus.rate)
    uploads = [
        ("Other_systems", "scores-file", "scores.csv", create_score_table()),
        *[("Your_voice", "enrol-file", f"speech{n}.wav", wav) for n in range(RECORDING_COUNT)],
        ("Your_corpus", "corpus-file", "tones.zip", create_high_rate_zip()),
    ]
    with run_server(environment={"SPKEXPLORE_LOOK_AHEAD": "0"}) as (url, process):
        server, peak_mb = psutil.Process(process.pid), 0
        with ThreadPoolExecutor(len(uploads)) as pool:
            futures = [pool.submit(run_upload, url, *upload) for upload in uploads]
            while not all(future.done() for future in futures):
                peak_mb = max(peak_mb, server.memory_info().rss >> 20)
                time.sleep(0.02)
        traceback_count = sum(len(each.result().find_elements("exception")) for each in futures)
    print(f"Peak memory: {peak_mb:,} MB (target {TARGET_MB:,}). Tracebacks: {traceback_count}")
    return int(peak_mb > TARGET_MB or traceback_count > 0)


if __name__ == "__main__":
    raise SystemExit(main())
