"""Working the status page by pointer, by keyboard and on a phone, in a real browser."""

import itertools
import signal
import subprocess

import pytest
from selenium.webdriver import ActionChains, Keys

from tests.apps.cli.test_demo import DEMO
from tests.apps.monitoring.sites import TOKEN
from tests.apps.monitoring.test_editing import act, finish, type_in
from tests.support.feeds import SQUARE, send

IDS = itertools.count()

# The least contrast of any text with the first opaque background behind it, as WCAG defines it.
CONTRAST = """
const channels = (colour) => colour.match(/[\\d.]+/g).map(Number);
const linear = (c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
const light = (colour) => channels(colour).slice(0, 3)
  .reduce((sum, c, i) => sum + linear(c / 255) * [0.2126, 0.7152, 0.0722][i], 0.05);
const behind = (node) => {
  const colour = getComputedStyle(node).backgroundColor;
  return channels(colour)[3] === 0 ? behind(node.parentElement) : colour;
};
return Math.min(...[...document.querySelectorAll("body *")]
  .filter((node) => node.checkVisibility() && [...node.childNodes].some((n) => n.data?.trim()))
  .map((node) => {
    const style = getComputedStyle(node);
    const ink = node instanceof SVGElement ? style.fill : style.color;
    const shape = node.matches('text.tag, .glyph text') && node.previousElementSibling;
    const ratio = light(ink) / light(shape ? getComputedStyle(shape).fill : behind(node));
    return Math.max(ratio, 1 / ratio);
  }));
"""


def feed(pipeline, monitor, bags):
    """Gives each model so many more bags."""
    for name, count in bags.items():
        for _ in range(count):
            send(pipeline, name.encode(), id=next(IDS), points=SQUARE)
    monitor.committed(0)


def test_a_thousand_models_are_sorted_searched_and_paged(pipeline, monitor, url, page):
    feed(pipeline, monitor, {f"Site-{number:03}": 1 for number in range(1000)})
    send(pipeline, b"Site-777", id="wrong", points=SQUARE, label="dock")
    monitor.committed(0)
    page.open(url)
    page.find("#next").click()
    page.wait(lambda: page.texts("#models .name")[0] == "Site-050")
    page.find("#sort").send_keys("Worst")
    page.wait(lambda: page.texts("#models .name")[0] == "Site-777")
    page.find("#search").send_keys("site-99")
    page.wait(lambda: page.texts("#models .name") == [f"Site-99{n}" for n in range(10)])
    assert page.text("#models-count") == "10 of 1,000"

    page.driver.refresh()
    page.wait_for("#models-count", "10 of 1,000")
    assert page.each("#search, #sort", "node.value") == ["site-99", "error"]


def test_a_refresh_keeps_the_row_under_the_pointer_and_the_scroll(pipeline, monitor, url, page):
    feed(pipeline, monitor, {f"a{number:02}": 1 for number in range(60)})
    page.open(url, sort="bags")
    ActionChains(page.driver).move_to_element(page.find("[data-key=a40] a")).perform()
    scroll = "return [scrollY, document.getElementById('models').scrollTop]"
    before, order = page.run(scroll), page.texts("#models .name")
    assert before[1] > 0

    # These would push every row that is shown off the first page.
    feed(pipeline, monitor, {f"b{number:02}": 3 for number in range(60)} | {"a40": 1})
    page.wait_for("[data-key=a40]", "2 bags")
    assert (page.run(scroll), page.texts("#models .name")) == (before, order)
    ActionChains(page.driver).click().perform()
    page.wait_for("#heading h2", "a40")
    ActionChains(page.driver).move_to_element(page.find("h1")).perform()
    page.wait(lambda: page.texts("#models .name")[0] == "b00")


def test_a_landmark_stays_under_the_pointer_as_the_page_above_it_grows(
    pipeline, monitor, url, page
):
    for name in ("dock", "lab"):
        send(pipeline, id=name, points=SQUARE, label=name)
    monitor.committed(0)
    page.emulate(700)
    page.open(url)
    ActionChains(page.driver).move_to_element(page.find("[data-key=lab] a")).perform()
    for name in ("attic", "cellar"):
        send(pipeline, id=name, points=SQUARE, label=name)
    feed(pipeline, monitor, {"more": 1, "models": 1})
    page.wait_for("#landmarks", "cellar")
    ActionChains(page.driver).click().perform()
    page.wait_for("#drawing-heading h2", "of lab")


def test_the_keyboard_reaches_an_alarm_through_refreshes(pipeline, monitor, change, url, page):
    def tab_to(selector):
        page.wait(lambda: page.press(Keys.TAB) or page.texts(f"{selector}:focus"))

    feed(pipeline, monitor, {"first": 1})
    page.open(url, model="first")
    tab_to("[data-key=first] a")
    page.press(Keys.UP)
    feed(pipeline, monitor, {"first": 1, "another": 1})
    page.wait_for("#models", "another")
    page.press(Keys.ENTER)
    page.wait_for("#heading h2", "depot")
    tab_to("#alarms a")
    page.press(Keys.ENTER)
    page.wait_for("#evidence:focus h2", change.landmark)
    tab_to("#evidence a")
    page.press(Keys.ENTER)
    page.wait(lambda: not page.texts("#evidence"))


def test_a_long_list_is_one_stop_for_the_tab_key(pipeline, monitor, url, page):
    feed(pipeline, monitor, {f"a{number:02}": 1 for number in range(70)})
    page.open(url)
    page.find("#models a").send_keys(Keys.TAB)
    assert page.texts("#previous:focus")
    page.find("#models a").send_keys(Keys.DOWN, Keys.DOWN, Keys.ENTER)
    page.wait_for("main:focus #heading h2", "a02")


def test_on_a_phone_an_alarm_opens_at_its_title(change, url, page):
    page.emulate(390)
    page.open(url)
    page.find("#alarms a").click()
    page.find("#evidence:focus figcaption")
    [header] = page.each("header", "node.getBoundingClientRect().bottom")
    tops = page.each("#evidence :is(h2, a, figcaption)", "node.getBoundingClientRect().top")
    assert header <= min(tops) <= max(tops[:3]) < 450


def test_pausing_holds_the_figures_and_says_so(pipeline, monitor, url, page):
    feed(pipeline, monitor, {"only": 1})
    page.open(url)
    page.find("#pause").click()
    feed(pipeline, monitor, {"only": 1})
    page.wait(lambda: page.text("#summary").split()[3] not in "01")
    assert (page.text("#state"), "1 bag in all" in page.text("#heading")) == ("paused", True)
    page.find("#pause").click()
    page.wait_for("#heading", "2 bags in all")


@pytest.mark.parametrize(("width", "scheme"), [(320, "light"), (390, "dark"), (1400, "light")])
def test_it_can_be_read_on_any_screen(pipeline, monitor, change, url, page, width, scheme):
    long = "W" * 200
    send(pipeline, long.encode(), id=0, points=SQUARE, label=long)
    monitor.committed(0)
    monitor.editor = print
    page.emulate(width, scheme)
    for choices in (
        {"model": "depot", "alarm": change.id, "robot": "r1", "token": TOKEN},
        {"model": long, "landmark": long},
    ):
        page.open(url, **choices)
        assert page.run("return document.documentElement.scrollWidth") <= width
        assert max(page.each(".badge, td, dd, svg", "node.getBoundingClientRect().right")) <= width
        assert min(page.each("svg text, small", "node.getBoundingClientRect().height")) >= 12
        targets = page.each("a:not(svg a), button, input, select", "node.offsetHeight")
        assert min(targets) >= (44 if width < 500 else 24)
        assert page.run(CONTRAST) >= 4.5


def test_the_demo_takes_edits_and_is_stale_while_it_is_frozen(page):
    with subprocess.Popen(DEMO, stdout=subprocess.PIPE, text=True) as demo:
        try:
            link = next(line.split()[-1] for line in demo.stdout if line.startswith("To edit"))
            next(line for line in demo.stdout if "%" in line)
            page.driver.get(link)
            page.wait_for("#state", "ready")
            where = page.each("#marks a > g", "node.getAttribute('transform')")
            page.wait(lambda: page.each("#marks a > g", "node.getAttribute('transform')") != where)
            act(page, "add-circle")
            type_in(page, name="bay")
            finish(page)
            page.find("#regions [data-key=bay]")

            demo.send_signal(signal.SIGSTOP)
            page.wait_for("#state", "stale")
            told = page.text("#summary"), page.text("#heading")
            assert "s old" in told[0]
            page.wait(lambda: page.text("#summary") != told[0] and page.text("#heading") != told[1])
            demo.send_signal(signal.SIGCONT)
            page.wait_for("#state", "ready")
        finally:
            demo.kill()
    page.wait_for("#state", "stale")
