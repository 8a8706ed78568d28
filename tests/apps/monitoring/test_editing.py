"""Editing a site through its page, in a real browser."""

import json

import numpy as np
import pytest
from selenium.webdriver import ActionChains, Keys

from stream_gp._apps.http_settings import MetricsSettings
from stream_gp._apps.monitoring import serve_http, server
from stream_gp._base.floor import Disc
from tests.apps.monitoring.sites import TOKEN, elsewhere
from tests.apps.monitoring.test_page import LANDMARK
from tests.apps.monitoring.test_plan import dock

pytestmark = pytest.mark.usefixtures("patient")

READERS = {"download-map", "download-places", "follow"}


def actions(page):
    return set(page.each("[data-action]", "node.dataset.action")) - READERS


def act(page, action):
    page.find(f"[data-action={action}]").click()


def type_in(page, **fields):
    for name, value in fields.items():
        page.find(f"#editor [name={name}]").send_keys(Keys.CONTROL, "a", Keys.NULL, str(value))


def finish(page, button="#editor-save", outcome="Done"):
    page.run("document.getElementById('outcome-text').textContent = ''")
    page.find(button).click()
    page.wait_for("#outcome-text", outcome)


def click_at(page, *places):
    """Click the plan at places in metres, which are found from where the dock is drawn."""
    x, y, width = dock(page)
    for east, north in places:
        clicks = ActionChains(page.driver, duration=0)
        at = x + (east - 3) * width / 4, y - (north - 10) * width / 4
        clicks.w3c_actions.pointer_action.move_to_location(*map(round, at)).click()
        clicks.perform()


def test_controls_come_with_the_token_which_leaves_the_address(yard, url, page):
    page.open(url, landmark="dock")
    page.wait_for("#inspector", "radius 2.00 m")
    assert not actions(page)
    page.find("#sign-in").click()
    page.find("#token").send_keys("wrong", Keys.ENTER)
    page.wait_for("#token-outcome", "not accepted")
    page.find("#token").send_keys(TOKEN, Keys.ENTER)
    page.wait(lambda: "delete" in actions(page))
    page.find("#sign-out").click()
    page.wait(lambda: page.texts("#sign-in") and page.texts("#inspector") and not actions(page))

    page.open(url, token=TOKEN)
    page.wait(lambda: actions(page))
    fetched = page.run("return performance.getEntriesByType('resource').map((each) => each.name)")
    links = page.each("a", "node.getAttribute('href')")
    assert "sesame" not in " ".join([page.driver.current_url, *fetched, *links])


def test_beyond_loopback_the_page_asks_for_the_token(yard, monitor, page, monkeypatch):
    monkeypatch.setattr(server, "is_loopback", lambda _: False)
    with serve_http(monitor, MetricsSettings(metrics_port=0, operator_token=TOKEN)) as url:
        page.driver.get(f"{url}/#model=yard&robot=r2&token=wrong")
        page.wait_for("#outcome", "not the token")
        page.find("#token").send_keys(TOKEN, Keys.ENTER)
        page.wait_for("#inspector h2", "r2")
        page.wait(lambda: page.texts("#plan-legend .map") and actions(page))
        page.find("#sign-out").click()
        page.wait_for("#state", "signed out")
        assert "r2" not in page.text("body")


def test_a_landmark_is_drawn_reshaped_renamed_and_deleted_and_each_is_undone(yard, url, page):
    def corners(name):
        return [value for corner in yard.site.outlines[name].parts[0][0] for value in corner]

    page.open(url, token=TOKEN)
    dock(page)
    act(page, "draw-outline")
    type_in(page, name=LANDMARK)
    click_at(page, (10, 9), (16, 9))
    page.find("#editor-save").click()
    page.wait_for("#editor-problem", "three corners")
    click_at(page, (16, 14))
    finish(page)
    drawn = corners(LANDMARK)
    assert drawn == pytest.approx([10, 9, 16, 9, 16, 14], abs=0.15)
    page.wait_for("#inspector h2", LANDMARK)

    act(page, "reshape")
    metre = dock(page)[2] / 4
    for handle, shift in {"side 0 2": (-40, -40), "body": (30, 0)}.items():
        grip = page.find(f"[data-handle='{handle}']")
        ActionChains(page.driver).drag_and_drop_by_offset(grip, *shift).perform()
    finish(page)
    moved = [10 + 30 / metre, 9, 16 + 30 / metre, 9, 16 + 30 / metre, 14]
    assert corners(LANDMARK) == pytest.approx([*moved, 13 - 10 / metre, 11.5 + 40 / metre], abs=0.2)
    finish(page, "#undo", "Done: undo")
    assert corners(LANDMARK) == drawn

    act(page, "rename")
    type_in(page, name="dock")
    page.find("#editor-save").click()
    page.wait_for("#editor-problem", "has that name")
    type_in(page, name="true")
    finish(page)
    page.wait_for("#inspector h2", '"true"')
    finish(page, "[data-action=delete]")
    assert set(yard.site.landmarks) == {"dock", "packing"}
    finish(page, "#undo", "Done: undo")
    assert corners("true") == drawn
    assert (page.driver.title, page.each("body img, body script", "1")) == ("stream_gp", [])


def test_a_learned_landmark_is_redrawn_with_few_corners_and_put_back(
    depot, change, monitor, url, page
):
    site, monitor.editor = depot.models[b"depot"].tracker, depot.process
    name, learned = next(iter(site.outlines.items()))
    page.open(url, token=TOKEN, model="depot", landmark=name)
    act(page, "reshape")
    finish(page)
    assert 3 <= len(site.outlines[name].parts[0][0]) <= 16 < len(learned.parts[0][0])
    finish(page, "#undo", "Done: undo")
    assert np.concatenate(site.outlines[name].parts[0]) == pytest.approx(
        np.concatenate(learned.parts[0]), abs=0.002
    )


def test_a_circle_is_added_and_moved_by_keys_alone(yard, url, page):
    page.open(url, token=TOKEN)
    metre = dock(page)[2] / 4
    page.find("[data-action=add-circle]").send_keys(Keys.ENTER)
    page.press("bay", Keys.TAB, "12", Keys.TAB, "11", Keys.TAB, "1.5")
    page.find("[data-handle=body]").send_keys(Keys.UP, Keys.UP, Keys.TAB, Keys.RIGHT)
    finish(page)
    bay = yard.site.outlines["bay"]
    assert (bay.x, bay.y, bay.radius) == pytest.approx((12, 11 + 8 / metre, 1.5 + 4 / metre), 0.01)
    finish(page, "#undo", "Done: undo")
    assert "bay" not in yard.site.landmarks


def test_a_robot_names_its_place_and_a_lost_one_takes_a_hint(yard, url, page):
    page.open(url, token=TOKEN, robot="r1")
    act(page, "name-place")
    type_in(page, name="charger", radius=0.8)
    finish(page)
    x, y, _ = yard.poses["r1"]
    assert yard.site.outlines["charger"] == Disc(*(pytest.approx(v, abs=0.2) for v in (x, y, 0.8)))

    yard.drive(12, r2=elsewhere)
    page.open(url, robot="r2")
    page.find("#zoom-all").click()
    act(page, "hint")
    click_at(page, (18, 12))
    type_in(page, heading=90)
    finish(page)
    assert yard.edits[-1] == {
        "robot": "r2",
        "initial_pose": pytest.approx([18, 12, 1.571], abs=0.1),
    }
    page.wait_for("#timeline", "r2 was given a hint")


def test_a_refused_edit_says_why_and_keeps_its_draft(yard, monitor, url, page):
    def unanswered(key, message):
        raise TimeoutError

    page.open(url, token=TOKEN, landmark="dock")
    act(page, "rename")
    type_in(page, name="quay")
    yard.send(forget="dock")  # by someone else
    finish(page, outcome="Refused: rename “dock” to “quay”. The model has no landmark 'dock'")
    assert (page.each("#editor [name=name]", "node.value"), page.texts("#undo")) == (["quay"], [])
    monitor.editor = unanswered
    finish(page, outcome="Not known")


def test_a_silent_robot_is_dismissed(yard, url, page, monkeypatch):
    monkeypatch.setattr("stream_gp._apps.monitoring.fleet.SILENT_SECONDS", 0)
    page.open(url, token=TOKEN, robot="r3")
    act(page, "dismiss-robot")
    page.wait(lambda: page.texts("#robots .name") == ["r1", "r2"])


@pytest.mark.parametrize(("action", "status"), [("accept", "accepted"), ("dismiss", "dismissed")])
def test_a_change_is_decided_unless_that_is_undone(
    depot, change, monitor, url, page, action, status
):
    monitor.editor, sent = lambda *edit: sent.append(edit) or depot.process(*edit), []
    page.open(url, token=TOKEN, model="depot", alarm=change.id)
    page.find(f"[data-action={action}]")
    page.run(f"document.querySelector('[data-action={action}]').click(); undo.click()")
    page.wait_for("#outcome-text", "Not sent")
    act(page, action)
    page.find("#outcome-close").click()  # sends it at once
    page.wait(lambda: depot.models[b"depot"].tracker.changes[-1].status == status)
    page.wait(lambda: not {"accept", "dismiss"} & actions(page))
    assert (len(sent), page.texts(f"#changes [data-key={change.id}]")) == (1, [])


def test_the_places_are_downloaded(yard, url, page, tmp_path):
    folder = {"behavior": "allow", "downloadPath": str(tmp_path)}
    page.driver.execute_cdp_cmd("Browser.setDownloadBehavior", folder)
    page.open(url)
    act(page, "download-places")
    page.wait((file := tmp_path / "yard-places.geojson").exists)
    assert len(json.loads(file.read_text())["features"]) == 2
