"""The HTML report, used in a browser."""

import random

import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.support.select import Select

from browser import Browser
from scenario import MS, SLEEPING, US, Machine, hotplug, save

HOSTILE = "</script><img src=x>"
GUTTER = 150


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with Browser(tmp_path_factory.mktemp("chromium")) as running:
        yield running


@pytest.fixture
def show(browser, tracewire, tmp_path):
    """Opens a report. Afterwards it must have logged nothing and requested only itself."""
    report = tmp_path / "report.html"

    def open_report(source):
        file = save(tmp_path / "trace.twr", source) if isinstance(source, Machine) else source
        tracewire("export", file, "--to", "html", "-o", report)
        return browser.open_report(report)

    yield open_report
    assert browser.get_log("browser") == []
    assert [url for url in browser.requests() if not url.startswith("data:")] == [report.as_uri()]


def two_phases():
    """For 100 ms `loader` is in `load`, and then for 100 ms `painter` is in `draw`."""
    board = Machine(names={1: "loader", 2: "painter"})
    board.switch(0, 0, 1)
    board.wake(90 * MS, 0, 2)
    board.switch(100 * MS, 0, 2, SLEEPING)
    board.switch(200 * MS, 0, 0, SLEEPING)
    for step in range(100):
        board.sample(step * MS + US, 0, 1, ("main", "load", "copy" if step % 2 else "parse"))
    for step in range(100, 200):
        board.sample(step * MS + US, 0, 2, ("main", "draw", "copy"))
    return board


def frames(browser):
    """The widths, in percent, of the frames of each name."""
    widths = {}
    for name, width in browser.execute_script(
            "return [...document.querySelectorAll('#flame .frame')]"
            ".map((e) => [e.textContent, parseFloat(e.style.width)])"):
        widths[name] = sorted([*widths.get(name, []), round(width)])
    return widths


def point_at(browser, share, y):
    """Moves the mouse to this share of the timeline's width."""
    canvas = browser.one("#timeline")
    width, height = canvas.size["width"], canvas.size["height"]
    return ActionChains(browser, duration=0).move_to_element_with_offset(
        canvas, GUTTER + share * (width - GUTTER) - width / 2, y - height / 2)


def test_flame_graph_zooms_searches_inverts_and_filters(browser, show):
    show(two_phases())
    assert frames(browser)["copy"] == [25, 50]
    browser.find_element("xpath", "//*[@id='flame']/*[.='load']").click()
    assert frames(browser)["copy"] == [50] and "draw" not in frames(browser)
    browser.one("#flame-reset").click()

    browser.one("#search").send_keys("COP")
    assert browser.texts("#flame .match") == ["copy", "copy"]
    assert browser.one("#matched").text == "Matched: 75.0%"

    browser.one("#invert").click()
    assert frames(browser)["copy"] == [75] and frames(browser)["load"] == [25, 25]
    Select(browser.one("#thread")).select_by_value("painter-2")
    assert frames(browser)["copy"] == [100] and "load" not in frames(browser)


def test_an_offline_cpu_is_not_busy(browser, show):
    show(hotplug(returns=True))
    for share, expected in ((0.05, "worker-10"), (0.3, "offline"), (0.65, "worker-10")):
        point_at(browser, share, 56).perform()
        assert browser.texts("#tooltip div")[0] == expected


def test_a_range_of_the_timeline_filters_and_zooms(browser, show):
    show(two_phases())
    point_at(browser, 0.6, 30).click_and_hold().perform()
    point_at(browser, 0.9, 30).release().perform()
    assert frames(browser)["draw"] == [100] and "load" not in frames(browser)
    assert float(browser.one("#flame-total").text.split()[0]) == pytest.approx(60, abs=1)
    assert "load" not in browser.texts("#functions td")

    def running_at(share):
        point_at(browser, share, 30).perform()
        return browser.texts("#tooltip div")[0]

    assert running_at(0.1) == "loader-1"
    browser.one("#zoom-selection").click()
    assert running_at(0.1) == "painter-2"
    browser.one("#timeline-reset").click()
    assert running_at(0.1) == "loader-1" and frames(browser)["load"] == [50]
    browser.one("#zoom-in").click()
    assert browser.one("#range").text.startswith("100 ms shown")


def test_a_slow_wakeup_leads_to_its_time(browser, show):
    show(two_phases())
    browser.one("#scheduling tr.clickable").click()
    assert browser.one("#range").text == "10.0 ms selected: --time 1.090000,1.100000"


def test_hostile_names_stay_text(browser, show):
    board = Machine(HOSTILE, names={1: HOSTILE[:15], 2: HOSTILE[9:]})
    board.switch(0, 0, 1)
    board.sample(US, 0, 1, (HOSTILE, HOSTILE[9:]))
    board.switch(MS, 0, 2)
    board.switch(2 * MS, 0, 0)
    show(board)
    # The first is shortened, as a template is.
    for name in "</script><>", "<img src=x>":
        assert name in frames(browser) and name in browser.texts("#functions td")
    assert "<img src=x>-2" in browser.texts("#scheduling td")
    assert HOSTILE in browser.texts("#facts b")
    assert browser.texts("img") == []


def test_idle_and_offline_cpus_collapse_and_losses_show(browser, show):
    board = Machine(cpus=128, online="0-63,100")
    for cpu in range(64):
        board.switch(0, cpu, cpu + 1)
        board.switch(100 * MS if cpu in (0, 45, 63) else US, cpu, 0, SLEEPING)
    board.switch(0, 100, 200)
    board.lose(101 * MS, 45, 1234)
    show(board)
    assert browser.one("#timeline").size["height"] < 300
    assert "1234 events" in browser.one("#problems").text
    browser.one("#all-cpus").click()
    assert browser.one("#timeline").size["height"] > 65 * 20


def test_missing_images_are_named(browser, show, real):
    show(real("arm-stacks.twr"))
    assert any("/tmp/pipeline" in text for text in browser.texts("#problems li"))
    assert "[incomplete]" in frames(browser)


def test_both_themes(browser, show):
    show(two_phases())
    before = browser.one("body").value_of_css_property("background-color")
    browser.one("#theme").click()
    assert browser.one("body").value_of_css_property("background-color") != before


def large_machine():
    """A million samples of mostly distinct stacks, and five million scheduler events."""
    chance, board = random.Random(1), Machine(cpus=8)
    names = [f"function_{number}" for number in range(5000)]
    trunks = [("main", *chance.choices(names, k=8)) for _ in range(300)]
    now = 0
    for step in range(2_500_000):
        now += chance.randrange(2, 50 * US)
        cpu = step % 8
        tid = 1 + cpu * 50 + (board.current[cpu] + chance.randrange(49)) % 50
        board.wake(now - 1, cpu, tid)
        board.switch(now, cpu, tid, SLEEPING)
        if step % 5 < 2:
            stack = (*chance.choice(trunks), *chance.choices(names[:60], k=3))
            board.sample(now, cpu, tid, stack, period=chance.randrange(900 * US, 1100 * US))
    return board


@pytest.mark.full
def test_a_large_recording_stays_small(browser, show, tmp_path):
    print("ready after", show(large_machine()), "ms")
    size = (tmp_path / "report.html").stat().st_size
    print(size, "bytes")
    assert size < 20 * 10**6
    assert {"1,000,000", "5,000,000"} <= set(browser.texts("#facts b"))
    assert frames(browser)["main"] == [100]
