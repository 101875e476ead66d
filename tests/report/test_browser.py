"""The page in a real browser. An outer page holds it in frames, uses it as a reader would, and prints what it found."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

from outgrow.report import render_report

BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
FLAGS = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync"
READER = """
onload = () => {
  const found = [...document.querySelectorAll("iframe")].map(({contentDocument: page}) => {
    const all = (selector) => [...page.querySelectorAll(selector)];
    const shown = () => all("tbody tr").filter((row) => row.offsetHeight).map((row) => +row.cells[0].textContent);
    const search = (words) => {
      page.getElementById("search").value = words;
      page.getElementById("search").dispatchEvent(new Event("input"));
      return shown();
    };
    const first = shown(), one = search(QUERY), none = search("no such words");
    search("");
    page.getElementById("more").click();
    all("details").forEach((each) => (each.open = true));
    const outside = all("figure text").filter((text) => {
      const box = text.getBoundingClientRect(), panel = text.closest("figure").getBoundingClientRect();
      return box.left < panel.left || box.right > panel.right;
    });
    const overflow = page.documentElement.scrollWidth - page.documentElement.clientWidth;
    return {first, one, none, every: shown(), overflow, outside: outside.map((text) => text.textContent)};
  });
  document.body.textContent = JSON.stringify(found);
};
"""


@pytest.mark.skipif(BROWSER is None, reason="no Chromium on PATH")
def test_search_works_and_nothing_overflows_a_phone_or_a_desktop(classes, read, tmp_path):
    page = render_report(classes.model, data=classes.data)
    rows = [int(row[0]) for row in read(page).table]
    frames = "".join(f'<iframe width="{width}" srcdoc="{html.escape(page.html)}"></iframe>' for width in (340, 1200))
    script = READER.replace("QUERY", f'"R{rows[-1]}X remark"')
    (tmp_path / "outer.html").write_text(f"<meta charset=utf-8><script>{script}</script>{frames}", encoding="utf-8")
    command = [BROWSER, *FLAGS.split(), "--disable-component-update", f"--user-data-dir={tmp_path / 'profile'}"]
    command += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    result = subprocess.run(
        [*command, "--dump-dom", (tmp_path / "outer.html").as_uri()], capture_output=True, check=True, timeout=120
    )
    found = json.loads(re.search(rb"<body>(.*)</body>", result.stdout)[1])
    assert found == [{"first": rows[:8], "one": rows[-1:], "none": [], "every": rows, "overflow": 0, "outside": []}] * 2
