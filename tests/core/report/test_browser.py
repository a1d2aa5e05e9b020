import io
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import rollscope as rs
from rollscope.core.base.progress import Progress
from rollscope.core.report.clips import last_clips
from rollscope.core.report.plots import offered_plots
from rollscope.core.report.writing import ReportContents, write_report
from support.browser import CHROMIUM, MISSING, Browser
from support.clips import number_in, write_clip
from support.simple_logs import write_run
from support.troubled import RETURN

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CHROMIUM, reason=MISSING)]
MARKUP = "</script><img src=x onerror=alert(1)><!--{{ 7 * 7 }}&amp;"


def frame_shown(browser):
    picture = browser.value("""(async image => {
        await image.decode();
        const canvas = new OffscreenCanvas(image.naturalWidth, image.naturalHeight);
        canvas.getContext("2d").drawImage(image, 0, 0);
        return [...new Uint8Array(await (await canvas.convertToBlob()).arrayBuffer())];
    })(document.querySelector(".clip img"))""")
    return number_in(np.asarray(Image.open(io.BytesIO(bytes(picture)))))


def test_a_colleague_hovers_sorts_and_steps_with_no_network(tmp_path):
    for name, values in ("a", [1, 2.5, 3]), ("b", [10, 20.25, 30]):
        write_run(tmp_path / "logs" / name, {RETURN: values, MARKUP: [1, 2, np.nan]}, {MARKUP: name + MARKUP})
    write_clip(tmp_path / "logs/a/clip.mp4", 20)
    first, second = rs.load(tmp_path / "logs")
    runs, out = [replace(first, name=MARKUP), second], tmp_path / "report.html"
    report = ReportContents(runs, offered_plots(runs), last_clips(runs), MARKUP, MARKUP, {first.id: MARKUP})
    write_report(report, out, Progress())
    with closing(Browser(tmp_path / "profile")) as browser:

        def text(selector):
            return browser.value(f"document.querySelector('{selector}').textContent")

        browser.open(out)
        for part in "h1", "#legend", "#curves .grid", "#notes", "#differences", "#runs", "#comparison", ".clip":
            assert MARKUP in text(part), part
        assert browser.value("document.images.length") == 1

        browser.point_at("canvas", 0.55)
        assert text("#tip") == f"b20.25at 100{MARKUP}2.5at 100"
        browser.point_at("#legend button", click=True)
        browser.point_at("canvas", 0.55)
        assert text("#tip") == "b20.25at 100"
        for _ in range(2):
            browser.point_at("#runs th:nth-child(4)", click=True)
        assert text("#runs td") == "b"

        browser.point_at(".clip .forward", click=True)
        shown = [frame_shown(browser)]
        for key in "ArrowRight", "End", "ArrowRight", "ArrowLeft":
            browser.press(key)
            shown.append(frame_shown(browser))
        assert shown == [1, 2, 19, 19, 18]

        asked = {each["request"]["url"].partition(":")[0] for each in browser.told("Network.requestWillBeSent")}
        assert asked == {"file", "data"}
        assert browser.told("Runtime.exceptionThrown") == browser.told("Log.entryAdded") == []
        refused = """new Promise(tell => {
            document.onsecuritypolicyviolation = event => tell(event.effectiveDirective);
            new Image().src = "beside.png" })"""
        assert browser.value(refused) == "img-src"
