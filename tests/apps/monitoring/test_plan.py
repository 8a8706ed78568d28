"""Finding and following robots on the floor plan, in a real browser."""

import itertools
import math

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin

from tests.apps.monitoring.sites import Yard, blind, elsewhere, silent

pytestmark = pytest.mark.usefixtures("patient")

PIXELS = """
const pen = new OffscreenCanvas(7, 7).getContext("2d");
pen.drawImage(document.getElementById("ground"), -arguments[0], -arguments[1]);
return [...pen.getImageData(0, 0, 7, 7).data];
"""
BOX = "(({x, y, width, height}) => [x, y, width, height])(node.getBoundingClientRect())"


def middle(page, selector):
    [(x, y, width, height)] = page.wait(lambda: page.each(selector, BOX))
    return x + width / 2, y + height / 2


def dock(page):
    """The centre and the width of a landmark on the screen, once the plan has been drawn again."""
    page.find("#regions [data-key=dock]")
    page.driver.execute_async_script("requestAnimationFrame(arguments[0])")
    [(x, y, width, height)] = page.each("#regions [data-key=dock]", BOX)
    return x + width / 2, y + height / 2, width


def touch(page, *gesture):
    """Each step of the gesture has the points at which the fingers are."""
    kinds = ["touchStart", *["touchMove"] * (len(gesture) - 1), "touchEnd"]
    for kind, fingers in zip(kinds, [*gesture, []], strict=True):
        points = [{"id": finger, "x": x, "y": y} for finger, (x, y) in enumerate(fingers)]
        event = {"type": kind, "touchPoints": points}
        page.driver.execute_cdp_cmd("Input.dispatchTouchEvent", event)


def test_the_map_the_landmarks_and_the_robots_share_one_frame(yard, url, page):
    page.open(url)
    x, y, width = dock(page)
    metre = width / 4
    packing = middle(page, "#regions [data-key=packing]")
    assert packing == pytest.approx((x + 20 * metre, y + 7 * metre), abs=2)
    for name, (east, north, _) in yard.poses.items():
        expected = x + (east - 3) * metre, y - (north - 10) * metre
        assert middle(page, f"#marks [data-key={name}] .glyph") == pytest.approx(expected, abs=9)

    def ink(east, north):
        """The strongest paint on the canvas within a few pixels of a place."""
        [(left, top, *_)] = page.each("#ground", BOX)
        at = x + (east - 3) * metre - left, y - (north - 10) * metre - top
        return max(page.run(PIXELS, at[0] - 3, at[1] - 3)[3::4])

    wall, floor, beyond = ink(41, 10), ink(40, 23), ink(42.5, 10)
    assert wall > 150 > floor > beyond == 0


def test_the_plan_pans_and_zooms_by_mouse_keys_and_touch(yard, url, page):
    page.open(url)
    whole = x, y, width = dock(page)
    plan = page.find("#plan")
    ActionChains(page.driver).drag_and_drop_by_offset(plan, 90, 30).perform()
    assert dock(page) == pytest.approx((x + 90, y + 30, width), abs=1)
    assert not page.texts("#inspector")
    over = ScrollOrigin.from_viewport(round(x + 90), round(y + 30))
    ActionChains(page.driver).scroll_from_origin(over, 0, -150).perform()
    page.wait(lambda: dock(page) == pytest.approx((x + 90, y + 30, 1.5 * width), abs=2))

    page.press("0", Keys.LEFT)
    assert dock(page) == pytest.approx((x + 60, y, width), abs=1)
    page.press("+")
    assert dock(page)[2] == pytest.approx(1.5 * width, abs=1)
    page.find("#zoom-all").click()
    assert dock(page) == pytest.approx(whole, abs=1)

    touch(page, [(x, y)], [(x + 40, y)], [(x + 80, y)])
    page.wait(lambda: dock(page) == pytest.approx((x + 80, y, width), abs=1))
    touch(page, *([(x + 80, y - gap), (x + 80, y + gap)] for gap in (30, 45, 60)))
    page.wait(lambda: dock(page) == pytest.approx((x + 80, y, 2 * width), abs=2))


def test_a_robot_is_followed_at_an_address_of_its_own(yard, url, page):
    def is_centred():
        return math.dist(middle(page, "#marks .halo"), middle(page, "#plan")) < 2

    page.open(url)
    page.find("#marks [data-key=r2] text.tag").click()
    page.wait_for("#inspector h2", "r2")
    address = page.driver.current_url
    page.driver.get("about:blank")
    page.driver.get(address)
    page.wait_for("#timeline-title", "of r2")
    before = page.text("#inspector dl")
    assert "Uncertainty±0." in before
    yard.drive(12)
    page.wait(lambda: page.text("#inspector dd")[:12] not in before)
    assert is_centred()
    assert all("r2" in text for text in page.texts("#timeline bdi"))

    ActionChains(page.driver).drag_and_drop_by_offset(page.find("#plan"), 90, 30).perform()
    page.find("[data-action=follow]").click()
    page.wait(is_centred)


def test_trouble_is_told_by_shape_and_word_and_leaves_the_plan_alone(yard, url, page, monkeypatch):
    page.open(url)
    before = dock(page)
    yard.drive(12, r1=blind, r2=elsewhere, r3=silent)
    monkeypatch.setattr("stream_gp._apps.monitoring.fleet.SILENT_SECONDS", 1)
    page.wait_for("#robots-summary", "3 silent")
    assert page.texts("#marks .glyph") == ["×"] * 3  # noqa: RUF001
    monkeypatch.setattr("stream_gp._apps.monitoring.fleet.SILENT_SECONDS", 600)
    page.wait_for("#marks [data-key=r1] text.tag", "r1 · scanner blind")
    assert page.text("#marks [data-key=r1] .glyph") == "!"
    assert "placed" not in page.text("#robots [data-key=r2]")
    assert dock(page) == pytest.approx(before, abs=3)
    assert page.texts("#robots .name")[-1] == "r3"
    page.find("#robots [data-key=r1] a").click()
    page.wait_for("#inspector", "Uncover or clean it")


@pytest.mark.parametrize(("width", "robots", "landmarks"), [(390, 10, 0), (1400, 100, 200)])
def test_every_robot_has_a_label_of_its_own(pipeline, monitor, url, page, width, robots, landmarks):
    names = [f"warehouse-north-amr-{number:02}" for number in range(robots)]
    yard = Yard(pipeline, monitor, names)
    for number in range(landmarks):
        yard.send(place=f"aisle-{number}", at=[2 * (number % 20), 2.4 * (number // 20)], radius=0.7)
    yard.drive(1, hinted=True)
    yard.drive(2)
    page.emulate(width)
    page.open(url)
    page.wait(
        lambda: len(page.texts("#regions a")) == landmarks and page.texts("#plan-legend .map")
    )
    labels = dict(page.each("#marks text.tag", "[node.closest('a').dataset.key, node.textContent]"))
    assert len({text.split(" · ")[0] for text in labels.values()}) == robots
    assert all(name.endswith(text.split(" · ")[0]) for name, text in labels.items())
    for (x, y, w, h), (u, v, s, t) in itertools.combinations(page.each("rect.tag", BOX), 2):
        assert x + w <= u + 1 or u + s <= x + 1 or y + h <= v + 1 or v + t <= y + 1
    page.find("#robot-search").send_keys("AMR-07")
    page.wait(lambda: page.texts("#robots .name") == [names[7]])
