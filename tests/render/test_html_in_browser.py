"""Drives the HTML report in headless Chromium."""

import pytest

from chromium import CHROMIUM, DRIVER, headless_chromium
from ragguard.render.html import render_html
from sample_reports import awkward_report, passing, regressed, report_of, ungrounded

webdriver = pytest.importorskip("selenium.webdriver")
pytestmark = [
    pytest.mark.skipif(not CHROMIUM or not DRIVER, reason="chromium or chromedriver is not on PATH"),
    pytest.mark.xdist_group("browser"),  # they share one
]


class Page:
    def __init__(self, browser, report, file):
        file.write_text("".join(render_html(report)), encoding="utf-8")
        browser.get(file.as_uri())
        self.browser = browser

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((node) => node.textContent)"
        return self.browser.execute_script(script, selector)

    def press(self, *keys):
        webdriver.ActionChains(self.browser).send_keys(*keys).perform()


@pytest.fixture(scope="module")
def browser():
    with headless_chromium("--window-size=1200,900") as driver:
        driver.implicitly_wait(10)
        yield driver


@pytest.fixture
def show(browser, tmp_path):
    yield lambda report: Page(browser, report, tmp_path / "report.html")
    assert browser.get_log("browser") == []  # no script error, and nothing that the policy had to block


def test_ten_thousand_cases_are_drawn_a_page_at_a_time_and_all_can_be_found(show):
    cases = [(regressed if n % 50 == 0 else passing)(f"c{n}", topic=f"topic {n % 8}") for n in range(10_000)]
    page = show(report_of(*cases))
    assert page.find("#count").text == "10,000 of 10,000"
    assert len(page.texts(".case")) == 100
    page.find("#more").click()
    assert page.texts(".case .badge") == ["regressed"] * 200

    page.find("#search").send_keys("QUESTION c9999")
    assert page.texts(".case code") == ["help/c9999"]
    page.find("#state option[value=regressed]").click()
    assert page.find("#nothing").is_displayed()

    page.find(".chart a[data-topic='topic 2']").click()
    assert page.find("#count").text == "1,250 of 10,000"
    page.find(".finding li:last-child a").click()
    assert page.find("#count").text == "200 of 10,000"


def test_the_keyboard_opens_a_case_to_its_marked_evidence(show):
    page = show(report_of(passing("hours"), ungrounded("parking")))
    page.press("/", "parking", webdriver.Keys.TAB, webdriver.Keys.TAB, webdriver.Keys.ENTER)
    assert page.find(".evidence").is_displayed()
    assert page.texts(".evidence mark.offending") == ["$18"]
    assert page.texts(".evidence mark.unsupported") == ["is free of charge"]
    assert page.texts(".statement .badge") == ["supported", "unsupported"]
    assert "A ticket costs $180." in page.find(".document").text


def test_a_finding_leads_to_its_own_case_among_those_of_a_like_name(show):
    page = show(report_of(regressed("c10"), regressed("c1")))
    page.find(".finding a[data-search='help/c1']").click()
    assert page.texts(".case[open] summary code") == ["help/c1"]


def test_awkward_text_is_shown_as_text(show):
    page = show(awkward_report())
    page.find(".case summary").click()
    assert "<img src=nowhere>" in page.find(".evidence .passage").text
    assert page.texts("img") == []


def test_the_theme_follows_the_system(show, browser):
    page = show(report_of(passing("hours")))
    brightness = {}
    for theme in ("light", "dark"):
        features = [{"name": "prefers-color-scheme", "value": theme}]
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        brightness[theme] = int(page.find("body").value_of_css_property("background-color").split(",")[1])
    assert brightness["dark"] < 50 < 200 < brightness["light"]
