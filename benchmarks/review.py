"""How long the review page takes to show the next row, and its other waits, in Chromium.

    python -m benchmarks.review [--rows 100000] [--answered 100000]

The time runs from the key press to the frame that shows the next row, so it includes writing the
answer to the disk. The baseline is a bare request to the same server, and the wait for a frame.
"""

import argparse
import json
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from tellwhy.data.task.answer_log import Answer, AnswerLog

PRESSES = 100
TASK = {
    "labels": ["billing", "delivery"],
    "explanations": [
        'Texts that mention "word1" are usually billing.',
        'Texts that mention "word2" are usually delivery.',
    ],
}
NEXT_ROW = """async () => {
  const start = performance.now();
  await new Promise((shown) => {
    new MutationObserver(shown).observe(document.getElementById("row"), { childList: true });
    document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key: "1", bubbles: true }));
  });
  await new Promise(requestAnimationFrame);
  return performance.now() - start;
}"""
REQUEST = """async ([path, body]) => {
  const start = performance.now();
  const headers = { "Content-Type": "application/json" };
  const response = await fetch(path, body ? { method: "POST", headers, body } : {});
  if (!response.ok) throw new Error(await response.text());
  await response.text();
  await new Promise(requestAnimationFrame);
  return performance.now() - start;
}"""


def write_run(folder: Path, rows: int, answered: int) -> Path:
    chance, words = random.Random(0), [f"word{number}" for number in range(1000)]
    pool = [{"text": " ".join(chance.choices(words, k=20))} for _ in range(rows)]
    (folder / "pool.jsonl").write_text("".join(json.dumps(row) + "\n" for row in pool))
    (folder / "task.yaml").write_text(json.dumps(TASK))
    (folder / "run.yaml").write_text("{method: quexent, task: task.yaml, pool: pool.jsonl}")
    # Some rows are left to label, so others may be answered twice.
    given = islice(cycle(pool[: -3 * PRESSES]), answered)
    AnswerLog(folder / "run.answers.jsonl").add(Answer(row, "billing") for row in given)
    return folder / "run.yaml"


def measure(page: Page, name: str, script: str, argument: object = None) -> None:
    times = []
    for _ in range(PRESSES if script == NEXT_ROW else 20):
        times.append(page.evaluate(script, argument))
        page.wait_for_timeout(350 if script == NEXT_ROW else 50)  # or it is a double press
    median, slow = statistics.median(times), statistics.quantiles(times, n=20, method="inclusive")
    print(f"{name}: median {median:.0f} ms, 95% within {slow[-1]:.0f}, slowest {max(times):.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--answered", type=int, default=100_000)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        run = write_run(Path(folder), given.rows, given.answered)
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(600_000)
        command = [sys.executable, "-m", "tellwhy", "review", str(run), "--port", "0"]
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                page.goto(re.search(r"http://\S+", server.stdout.readline())[0])
                page.locator("#row p").wait_for()
                print(f"Command to first row: {time.perf_counter() - start:.1f} s")
                page.locator("#train").click()
                page.locator("#question").focus()
                measure(page, "Next row, from the start of a training", NEXT_ROW)
                page.locator("#train").wait_for()
                measure(page, "Next row, with guesses", NEXT_ROW)
                measure(page, "Baseline", REQUEST, ["icon.svg"])
                measure(page, "Search", REQUEST, ["api/rows?query=word77+word12"])
                edit = json.dumps({"after": 'Texts that mention "word3" are billing.'})
                measure(page, "Preview", REQUEST, ["api/explanation/preview", edit])
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
