"""The time from a key press on the labelling page to the frame that shows the next row, with and without a refit.

    python benchmarks/page.py DATA --teacher COL [other options of fit]

The task must have up to ten classes, named in words. The answers are arbitrary, and go into a folder that is deleted.
"""

import shutil
import subprocess
import sys
import tempfile

import numpy as np
from playwright.sync_api import sync_playwright

ANSWERS, PAUSE_MS = 200, 250
TIMER = """() => {
  window.times = [];
  addEventListener("keydown", (event) => (window.pressed = event.timeStamp), true);
  const record = () => times.push([performance.now() - pressed, document.querySelector("#fit.busy") !== null]);
  new MutationObserver(() => requestAnimationFrame(record)).observe(document.querySelector("#card"), {childList: true});
}"""


def measure(address: str) -> np.ndarray:
    """For each answer, the milliseconds and whether a refit was running."""
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(address)
        page.locator("#choices button").first.wait_for()
        page.evaluate(TIMER)
        for key in np.random.default_rng(0).choice(["1", "2"], ANSWERS):
            with page.expect_response("**/answer"):
                page.keyboard.press(key)
            page.wait_for_timeout(PAUSE_MS)
        return np.array(page.evaluate("times"))


def main() -> None:
    outgrow = [sys.executable, "-m", "outgrow"]
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([*outgrow, "fit", *sys.argv[1:], "--out", folder], check=True, stdout=subprocess.DEVNULL)
        with subprocess.Popen([*outgrow, "label", folder, "--no-browser"], stdout=subprocess.PIPE, text=True) as server:
            try:
                times = measure(server.stdout.readline().strip())
            finally:
                server.kill()
    for name, is_refitting in (("between refits", False), ("during a refit", True)):
        if len(some := times[times[:, 1] == is_refitting, 0]):
            print(f"{name}: {len(some)} answers, median {np.median(some):.0f} ms, slowest {some.max():.0f} ms")


if __name__ == "__main__":
    main()
