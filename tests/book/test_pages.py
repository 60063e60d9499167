"""Every chapter executed at the smoke preset, and the book opened in a browser."""

import json
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import unquote, urlparse

import pytest
from playwright.sync_api import expect, sync_playwright
from websocket import create_connection

REPO = Path(__file__).parents[2]
CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
PHONE, DESKTOP = {"width": 390, "height": 700}, {"width": 1280, "height": 800}
# Left to itself, Firefox calls home as it starts.
OFFLINE = """
user_pref("network.dns.disabled", true);
user_pref("network.trr.mode", 5);
user_pref("network.proxy.type", 0);
"""
INSPECT = """() => {
    const prose = (document.querySelector("article") ?? document.body).cloneNode(true);
    prose.querySelectorAll("pre, code, script, math").forEach((node) => node.remove());
    return {
        prose: prose.textContent,
        links: [...document.links].map((link) => link.href),
        ids: [...document.querySelectorAll("[id]")].map((node) => node.id),
        maths: [...document.querySelectorAll("math")].map((node) => node.textContent).join(" "),
        unresolved: document.querySelectorAll(".problematic, span.xref.myst").length,
        images: [...document.querySelectorAll("article img")].map((i) => [i.naturalWidth, i.alt]),
        overflow: document.documentElement.scrollWidth - innerWidth,
    };
}"""
# Everything that is wider than its box, with folded cells opened: [text, cued, first column stays].
TOO_WIDE = """async () => {
    document.querySelectorAll("article details").forEach((fold) => (fold.open = true));
    await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
    const boxes = [...document.querySelectorAll("article *:not(.replay *)")].filter(
        (box) => box.scrollWidth > box.clientWidth + 1 && box.clientWidth > 1
            && getComputedStyle(box).overflowX != "visible");
    return boxes.map((box) => {
        const cue = box.previousElementSibling, label = box.querySelector("tbody tr > *");
        box.scrollLeft = box.scrollWidth;
        const left = (node) => node.getBoundingClientRect().left;
        return [
            box.textContent.slice(0, 80),
            Boolean(cue?.matches(".scroll-cue") && cue.offsetHeight),
            !label || left(label) >= left(box) - 1,
        ];
    });
}"""
REPLAYS = """() => Promise.all([...document.querySelectorAll(".replay")].map(async (replay) => {
    const view = () => ["svg", ".replay-bars"].map((part) => replay.querySelector(part).innerHTML);
    const slider = replay.querySelector("input"), start = view();
    slider.value = Math.floor(slider.max * 3 / 4);
    slider.dispatchEvent(new Event("input"));
    const scrubs = view().every((part, i) => part != start[i]), movedTo = slider.value;
    replay.querySelector("button").click();
    for (let tries = 0; tries < 200 && slider.value == movedTo; tries++)
        await new Promise((done) => setTimeout(done, 50));
    const room = innerHeight - document.querySelector(".bd-header-article").offsetHeight;
    const plays = slider.value != movedTo;
    slider.value = slider.max;
    slider.dispatchEvent(new Event("input"));
    for (const click of [1, 2]) replay.querySelector("button").click();
    const rewinds = slider.value == 0 && view().every((part, i) => part == start[i]);
    return {scrubs, plays, rewinds, fits: replay.offsetHeight <= room};
}))"""
# Faults of typesetting: a name that touches its argument, a loose minus, or a sunken bracket.
BAD_MATHS = """() => [...document.querySelectorAll("math :is(mi, mo)")].filter((sign) => {
    const ink = (node) => {
        const range = document.createRange();
        range.selectNodeContents(node);
        return range.getBoundingClientRect();
    };
    const [next, row] = [sign.nextElementSibling, sign.parentNode];
    if (!sign.checkVisibility()) return false;
    if (sign.textContent == ")" && row.matches("msub, msup")) {
        const opening = [...row.parentNode.children].filter((node) => node.textContent == "(");
        return opening.length && opening.every((mate) => ink(sign).bottom > ink(mate).bottom + 1);
    }
    if (sign.textContent == "−" && sign.previousElementSibling?.textContent == "(")
        return ink(next).left - ink(sign).right > 2;
    const named = /^[a-z]{3,}$/.test(sign.textContent) && row.matches("mrow");
    return named && next?.matches("mi") && ink(next).left - ink(sign).right < 1.5;
}).map((sign) => sign.closest("math").textContent)"""


def build(out, *options):
    command = [sys.executable, "-m", "swarmlens", "build", "--out", out, *options]
    done = subprocess.run(command, cwd=REPO, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert not re.search("WARNING|ERROR", done.stderr), done.stderr
    return out / "html"


def test_every_chapter_runs_at_the_smoke_preset(tmp_path):
    site = build(tmp_path, "--preset", "smoke")
    pages = sorted(site.glob("notebooks/*.html"))
    assert [p.stem for p in pages] == sorted(p.stem for p in REPO.glob("notebooks/[0-9]*.py"))
    assert [
        page.name for page in pages if "output stderr" in page.read_text(encoding="utf-8")
    ] == []


@pytest.mark.skipif(not (CHROMIUM or FIREFOX), reason="needs chromium or firefox on the PATH")
def test_the_book_works_from_a_folder(tmp_path, subtests):
    """One test, so that parallel workers do not each render the book."""
    site = build(tmp_path, "--no-execute")
    for check in (check_pages, check_controls, check_chapters):
        with subtests.test(check.__name__), chromium() as tab:
            check(site, tab)
    with subtests.test("check_firefox"):
        check_firefox(site)


@contextmanager
def chromium():
    """A phone's tab, in which any error or any use of the network fails the test."""
    if not CHROMIUM:
        pytest.skip("needs chromium on the PATH")
    faults, local = [], ("file:", "data:", "blob:")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        tab = browser.new_page(viewport=PHONE, offline=True)
        tab.on("request", lambda r: r.url.startswith(local) or faults.append(r.url))
        tab.on("requestfailed", lambda request: faults.append(request.url))
        tab.on("console", lambda message: message.type == "error" and faults.append(message.text))
        tab.on("pageerror", lambda error: faults.append(f"{tab.url}: {error}"))
        yield tab
    assert faults == []


def check_pages(site, tab):
    paths = [path for path in sorted(site.rglob("*.html")) if "_static" not in path.parts]
    faults, seen, replays = [], {}, []
    for path in paths:
        tab.goto(path.as_uri())
        wide = tab.evaluate(TOO_WIDE)
        found = [("no cue", text) for text, cued, _ in wide if not cued]
        found += [("labels leave", text) for text, _, kept in wide if not kept]
        found += [("maths", text) for text in tab.evaluate(BAD_MATHS)]
        seen[path] = tab.evaluate(INSPECT)
        for replay in tab.evaluate(REPLAYS):
            found += [("replay", test) for test, passed in replay.items() if not passed]
            replays.append(path.stem)
        tab.set_viewport_size(DESKTOP)
        found += [("clipped", text) for text, *_ in tab.evaluate(TOO_WIDE)]
        tab.set_viewport_size(PHONE)
        faults += [(path.stem, *fault) for fault in found]
    assert faults == []
    assert {"01_raid", "07_trusted_explanations", "14_reading_intent"} <= set(replays)
    assert replays.count("08_skirmish") >= 2, "each of the four strategies is seen moving"
    for path, page in seen.items():
        assert not re.findall(r"\\[a-zA-Z]{2,}|\$\$|\$[\w\\][^$\n]{0,40}\$", page["prose"]), path
        assert "\\" not in page["maths"] and not page["unresolved"], path
        assert all(width and alt and "_images" not in alt for width, alt in page["images"]), path
        assert page["overflow"] <= 0, path
        assert [link for link in page["links"] if is_broken(link, seen)] == [], path


def search(site, tab, word):
    """Wait for every excerpt too: leaving the page sooner would abort its request."""
    tab.goto(f"{(site / 'search.html').as_uri()}?q={word}")
    expect(tab.locator("#search-results")).to_contain_text("Search finished")
    tab.wait_for_function(
        "[...document.querySelectorAll('script[src$=\".html.js\"]')].every((s) => s.contents)"
    )


def check_controls(site, tab):
    tab.goto((site / "notebooks/03_distillation.html").as_uri())

    tab.locator(".secondary-toggle").click()
    tab.locator("dialog[open]").get_by_role("link", name="Recap").click()
    expect(tab.locator("dialog[open]")).to_have_count(0)
    expect(tab.locator("#recap h2")).to_be_in_viewport()

    tab.locator(".cell_output img").first.click()
    assert tab.locator("dialog[open] img").bounding_box()["width"] > 1.5 * PHONE["width"]
    tab.get_by_role("button", name="Close", exact=True).click()
    expect(tab.locator("dialog[open]")).to_have_count(0)

    expect(tab.locator(".tag_exercise pre").first).to_be_visible()
    expect(tab.locator(".tag_exercise pre", has_text="assert").first).to_be_hidden()

    tab.get_by_label("Download this page").click()
    with tab.expect_download() as saving:
        tab.locator(".btn-download-source-button").click()
    assert saving.value.suggested_filename == "03_distillation.ipynb"
    notebook = json.loads(saving.value.path().read_bytes())
    assert "](data:image/svg+xml;base64," in str(notebook["cells"])

    tab.set_viewport_size(DESKTOP)
    code = tab.locator(".cell_input pre:visible").first
    height = "(pre, n) => (pre.textContent = 'x'.repeat(n), pre.offsetHeight)"
    assert code.evaluate(height, 100) == code.evaluate(height, 1), "a full line of code wraps"

    search(site, tab, "autoencoder")
    expect(tab.locator("#search-results p.context").first).to_contain_text("utoencoder")
    search(site, tab, "Shapley")
    first_chapter = tab.locator("#search-results a[href^='notebooks/']").first
    expect(first_chapter).to_have_attribute("href", re.compile("07_trusted_explanations"))

    tab.goto((site / "glossary.html").as_uri())
    entries = tab.locator(".glossary dd")
    assert entries.count() == entries.filter(has=tab.locator("a[href*='.html#']")).count() > 0


def check_chapters(site, tab):
    tab.goto((site / "notebooks/00_five_lines.html").as_uri())
    answer = tab.locator("#the-five-lines .cell_output table").bounding_box()
    assert answer["x"] + answer["width"] <= PHONE["width"], "the first answer is whole on a phone"

    tab.goto((site / "speed.html").as_uri())
    headline = tab.locator("article table").first.bounding_box()
    assert headline["x"] + headline["width"] <= PHONE["width"], "the results are in sight"

    tab.goto((site / "notebooks/06_gan_sampling.html").as_uri())
    said = tab.locator("p", has_text="Over the last hundred iterations").locator("strong")
    rates = tab.locator(".cell_output table", has_text="fresh noise")
    assert rates.locator("td").first.text_content() == said.text_content(), "one GAN, one accuracy"
    assert "G 0.00005" in rates.text_content()

    tab.goto((site / "notebooks/10_inverse_rl.html").as_uri())
    expect(tab.locator("#a-graph-to-solve-by-eye img").first).to_be_visible()

    tab.goto((site / "notebooks/12_homogeneity.html").as_uri())
    expect(tab.locator(".cell_output", has_text="Kim's Table 3").locator("img")).to_be_visible()

    tab.goto((site / "notebooks/14_reading_intent.html").as_uri())
    replay = tab.locator(".replay").first
    slider, captions = replay.locator("input"), set()
    for frame in ("0", slider.get_attribute("max")):
        slider.fill(frame)
        captions.add(re.sub(r"\d+", "", replay.locator(".replay-caption").text_content()))
    assert len(captions) == 1, "the caption gives the switch away"

    tab.goto((site / "notebooks/19_claims.html").as_uri())
    claims = tab.locator(".cell_output p", has=tab.locator("span.verdict"))
    assert claims.count() == claims.filter(has=tab.locator("a[href*='.html#']")).count() > 0


def check_firefox(site):
    with firefox(site.parent / "profile") as (visit, evaluate):
        for chapter in ("06_gan_sampling", "03_distillation"):
            visit((site / f"notebooks/{chapter}.html").as_uri())
            assert evaluate("() => document.querySelector('.equation math').clientHeight") > 10
            assert evaluate(BAD_MATHS) == []
        (replay,) = evaluate(REPLAYS)
        assert replay == {"scrubs": True, "plays": True, "rewinds": True, "fits": True}


@contextmanager
def firefox(profile):
    """Drive Firefox by WebDriver BiDi. Playwright works only with a build of its own."""
    if not FIREFOX:
        pytest.skip("needs firefox on the PATH")
    profile.mkdir()
    (profile / "user.js").write_text(OFFLINE)
    command = [FIREFOX, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    with ExitStack() as stack:
        process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
        stack.callback(process.terminate)
        address = next(line.split()[-1] for line in process.stderr if "BiDi listening" in line)
        socket = create_connection(f"{address}/session", timeout=60, suppress_origin=True)
        stack.callback(socket.close)

        def send(method, **params):
            socket.send(json.dumps({"id": 1, "method": method, "params": params}))
            reply = json.loads(socket.recv())
            assert reply["type"] == "success", reply
            return reply["result"]

        def visit(url):
            send("browsingContext.navigate", url=url, wait="complete", **tab)

        def evaluate(function):
            code = f"Promise.resolve(({function})()).then(JSON.stringify)"
            done = send("script.evaluate", expression=code, target=tab, awaitPromise=True)
            assert done["type"] == "success", done
            return json.loads(done["result"]["value"])

        send("session.new", capabilities={})
        tab = {"context": send("browsingContext.create", type="tab")["context"]}
        send("browsingContext.setViewport", viewport=PHONE, **tab)
        yield visit, evaluate


def is_broken(link, seen):
    url = urlparse(link)
    target = Path(unquote(url.path))
    if url.scheme != "file":
        return False
    if url.fragment and target in seen:
        return unquote(url.fragment) not in seen[target]["ids"]
    return not target.is_file()
