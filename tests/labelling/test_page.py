"""The command as a process of its own, and its page in a real browser."""

import json
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from outgrow.labelling.refitting import EVERY
from outgrow.workflow.journal import read_journal

BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
pytestmark = pytest.mark.skipif(BROWSER is None, reason="no Chromium on PATH")
COMMAND = [sys.executable, "-m", "outgrow", "label", "run", "--no-browser"]


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=BROWSER)


@pytest.fixture
def start(browser):
    """Start the command, and open the address on its first line. No script may fail or ask for another address."""
    processes, faults, context = [], [], browser.new_context(viewport={"width": 340, "height": 700})

    def start(*options):
        processes.append(process := subprocess.Popen([*COMMAND, *options], stdout=subprocess.PIPE, text=True))
        address, page = process.stdout.readline().strip(), context.new_page()
        assert re.fullmatch(r"http://127\.0\.0\.1:\d+/[\w-]{32}/", address)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url.startswith(address) or faults.append(request.url))
        page.goto(address)
        expect(page.locator("#card")).to_contain_text("weight")
        return process, page

    yield start
    context.close()
    for process in processes:
        process.kill()
        process.communicate()
    assert faults == []


def press(page, *keys):
    """Press each key, and wait for the row that follows."""
    for key in keys:
        row = page.locator("#card section").first.element_handle()
        page.keyboard.press(key)
        row.wait_for_element_state("hidden")


def answers():
    return [entry.label for entry in read_journal(Path("run"))]


def test_a_sitting_by_keyboard_survives_a_kill_and_ends_with_the_outputs(run, start):
    Path("guide.txt").write_text("<i>Weigh</i> it.")
    process, page = start("--rows", "30", "--instructions", "guide.txt")
    expect(page.locator("#card")).to_contain_text("<")
    assert page.locator("#card b, #card img, #instructions i").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    press(page, "1", "2", "ArrowRight", "ArrowLeft", "2")
    page.locator("#recent button").last.click()
    expect(page.locator("#context")).to_contain_text("Changing an earlier answer: kitten")
    press(page, "2")
    page.keyboard.type("/ferret")
    press(page, "Enter")
    expect(page.get_by_role("button", name="ferret", exact=True)).to_have_attribute("aria-keyshortcuts", "3")

    second = subprocess.run(COMMAND, capture_output=True, text=True)
    assert (second.returncode, second.stdout, "Another outgrow label" in second.stderr) == (2, "", True)
    row = page.locator("#card").text_content()
    process.kill()
    expect(page.locator("#offline")).to_be_visible()
    assert answers() == ["kitten", "puppy", None, None, "puppy", "puppy", "ferret"]

    process, page = start()
    assert page.locator("#card").text_content() == row
    expect(page.locator("#instructions")).to_have_text("<i>Weigh</i> it.")
    press(page, *"1" * EVERY)
    page.reload()
    expect(page.locator("#count")).to_have_text(f"{EVERY} of 100 · {EVERY + 4} in all")
    expect(page.locator("#sentence")).to_contain_text("gold rows", timeout=60_000)
    page.get_by_role("button", name="Finish").click()
    expect(page.locator("#end")).to_contain_text("Wrote labels.csv", timeout=60_000)
    assert (f"{EVERY + 4} with gold" in process.communicate(timeout=60)[0], process.returncode) == (True, 0)


@pytest.mark.skipif(sys.platform == "win32", reason="Ctrl-C cannot be sent to one process")
def test_many_classes_are_found_by_typing_and_ctrl_c_writes_the_outputs(fit, pets, start):
    fit(
        pets([f"{size} {kind}" for size in ("big", "small", "tiny") for kind in ("cat", "dog", "eel", "émeu")]),
        rows=False,
    )
    process, page = start()
    page.keyboard.type("eme sm")
    press(page, "Enter")
    page.keyboard.type("dog")
    press(page, "3")
    page.keyboard.type("yak\n")  # a new class takes a second Enter
    expect(page.locator("#choices [aria-current=true]")).to_contain_text("new class")
    assert answers() == ["small émeu", "tiny dog"]
    process.send_signal(signal.SIGINT)
    assert ("2 with gold" in process.communicate(timeout=60)[0], process.returncode) == (True, 0)
    assert json.loads(Path("run/summary.json").read_text())["gold_rows"] == 2
    assert "north" not in Path("run/report.html").read_text(encoding="utf-8")


def test_a_number_is_typed_and_a_bad_one_stays_to_be_corrected(fit, pets, start):
    fit(pets().assign(llm=lambda frame: frame.weight * 2 + 0.25))
    _, page = start()
    page.keyboard.type("12.5x\n")
    expect(page.get_by_role("alert")).to_contain_text("not a number")
    page.keyboard.press("Backspace")
    press(page, "Enter")
    assert (answers(), page.get_by_label("Type the number").input_value()) == ([12.5], "")
    page.get_by_role("button", name="Edit").click()
    page.keyboard.type("In kg.")
    page.keyboard.press("ArrowLeft")  # which is no undo here
    page.keyboard.press("Control+Enter")
    expect(page.locator("#instructions")).to_have_text("In kg.")
    assert (answers(), Path("run/outgrow-work/instructions.txt").read_text()) == ([12.5], "In kg.")
