"""The report in a real browser."""

import io

import numpy as np
import pytest
import rasterio
from PIL import Image

from tests.cluster.processes import eventually
from tests.report.browser import LAPTOP, PHONE, chromium
from tests.report.names import CLASS, COVARIATE, FORMULA, SCRIPT, UNIT

SHOWN = "[...document.querySelectorAll({!r})].filter(e => e.checkVisibility())"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("profile")) as browser:
        yield browser


@pytest.fixture
def tab(browser, folder):
    """The open report, which must have nothing to complain of whatever a test does with it."""
    browser.open(folder / "report.html")
    yield browser
    assert browser.complaints() == []
    assert len(browser.requests()) == 1


def shown(tab, selector, what):
    return tab.value(f"{SHOWN.format(selector)}.map(e => {what})")


def view(tab):
    """The x, y, width and height that the three maps show, which must be the same for all."""
    boxes = shown(tab, ".map", "e.getAttribute('viewBox')")
    assert boxes == [boxes[0]] * 3
    return [float(own) for own in boxes[0].split()]


@pytest.mark.parametrize("size", [LAPTOP, PHONE])
@pytest.mark.parametrize("name", ["report.html", "maps/report.html"])
def test_the_page_is_quiet_offline_and_legible(browser, folder, name, size):
    browser.open(folder / name, size)
    assert browser.complaints() == []
    assert browser.requests() == [(folder / name).as_uri()]
    assert browser.value("document.documentElement.scrollWidth") <= size[0]
    heights = (
        "parseFloat(getComputedStyle(e).fontSize) * (e.ownerSVGElement?.getScreenCTM().a ?? 1)"
    )
    assert min(shown(browser, "p, td, th, span, text, figcaption, li", heights)) >= 11.5
    assert min(shown(browser, ".map, .plot", "e.getBoundingClientRect().width")) >= 280
    assert min(shown(browser, "button, select", "e.getBoundingClientRect().height")) >= 32


def test_the_checks_of_the_browser_can_fail(browser, folder, tmp_path):
    tampered = (folder / "report.html").read_text("utf-8").replace("<h1>", f"{SCRIPT}<h1>")
    (tmp_path / "tampered.html").write_text(tampered, "utf-8")
    browser.open(tmp_path / "tampered.html")
    (complaint,) = browser.complaints()
    assert "Content Security Policy" in complaint["entry"]["text"]
    (tmp_path / "needy.html").write_text('<img src="absent.png">')
    browser.open(tmp_path / "needy.html")
    assert (tmp_path / "absent.png").as_uri() in browser.requests()


def test_names_stay_text(tab):
    text = tab.value("document.body.textContent")
    assert all(name in text for name in (SCRIPT, FORMULA, UNIT, COVARIATE, CLASS))
    assert tab.value("document.querySelectorAll('script, img, #markup').length") == 1


def test_the_pickers_choose_the_maps_and_the_figures(tab):
    before = shown(tab, ".map image", "e.getAttribute('href')")
    tab.choose("#subject", 3)
    tab.choose("#design", 1)
    (sentence,) = shown(tab, "#accuracy p", "e.textContent")
    assert f"Tested by random folds, the map of {FORMULA} at 5-15cm" in sentence
    assert shown(tab, ".map image", "e.getAttribute('href')")[0] != before[0]
    tab.choose(".panel select", 3)
    assert shown(tab, ".layer", "e.dataset.statistic") == ["q95", "sd", "applicable"]
    assert UNIT in shown(tab, ".layer p", "e.textContent")[0]


def test_the_maps_zoom_and_pan_together(tab):
    whole = view(tab)
    tab.click("#zoom-in")
    x, y, width, _ = view(tab)
    assert (x, width) == (250, 500)

    left, top = tab.centre(".map")
    tab.mouse("Pressed", left, top, button="left", clickCount=1)
    tab.mouse("Moved", left + 60, top - 40, button="left")
    tab.mouse("Released", left + 60, top - 40, button="left", clickCount=1)
    zoom = shown(tab, ".map", "e.getScreenCTM().a")[0]
    assert view(tab)[:2] == pytest.approx([x - 60 / zoom, y + 40 / zoom], abs=1)

    x = view(tab)[0]
    tab.call("Input.dispatchKeyEvent", type="keyDown", key="ArrowRight")
    assert view(tab)[0] == pytest.approx(x + 50)
    tab.mouse("Wheel", left, top, deltaX=0, deltaY=-30, modifiers=2)
    assert eventually(lambda: view(tab)[2] < 500)
    tab.click("#zoom-reset")
    assert view(tab) == whole


def test_a_pinch_zooms_on_a_phone(tab, folder):
    tab.open(folder / "report.html", PHONE)
    x, y = tab.centre(".map")
    for kind, apart in (("Start", 20), ("Move", 40), ("Move", 60)):
        fingers = [{"x": x + side * apart, "y": y, "id": side + 1} for side in (-1, 1)]
        tab.call("Input.dispatchTouchEvent", type=f"touch{kind}", touchPoints=fingers)
    tab.call("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])
    assert view(tab)[2] == pytest.approx(1000 / 3, rel=0.05)


def test_the_scale_bar_is_true(tab):
    tab.click("#zoom-in")
    (label, length), *_ = shown(tab, ".scale", "[e.textContent, e.getBoundingClientRect().width]")
    pixels_across = 1000 * shown(tab, ".map", "e.getScreenCTM().a")[0]
    assert length / pixels_across * 90 * 30 == pytest.approx(
        int(label.removesuffix(" m")), rel=0.01
    )


def test_pointing_reads_the_value_of_that_cell(tab, folder):
    x, y = tab.centre(".map")
    tab.mouse("Moved", x - 101, y + 53)
    tab.until("document.querySelector('output').value")
    place = [
        float(own.split()[1]) for own in shown(tab, "#position", "e.textContent")[0].split(",")
    ]
    with rasterio.open(next(folder.glob("maps/_script*_0-5cm_mean.tif"))) as cog:
        assert place[0] < np.mean(cog.bounds[::2])
        assert place[1] < np.mean(cog.bounds[1::2])
        (expected,) = next(cog.sample([place]))
    assert float(shown(tab, "output", "e.value")[0].split()[1]) == pytest.approx(expected, abs=0.03)


def test_sites_are_drawn_on_request(tab):
    def black():
        tab.centre(".map")
        return (
            np.asarray(Image.open(io.BytesIO(tab.picture())).convert("RGB")).max(axis=2) < 8
        ).sum()

    before = black()
    tab.click("#show-sites")
    assert black() > before + 60


def test_the_methods_can_be_copied(tab):
    tab.call(
        "Browser.grantPermissions", permissions=["clipboardReadWrite", "clipboardSanitizedWrite"]
    )
    tab.call("Emulation.setFocusEmulationEnabled", enabled=True)
    tab.click("#copy")
    tab.until("document.getElementById('copy').textContent === 'Copied'")
    copied = tab.value("navigator.clipboard.readText()")
    assert copied.startswith("We mapped")
    assert "Geoderma" in copied
