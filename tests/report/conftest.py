import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from dermhouse import Warehouse
from tests.making import add, cohort


@pytest.fixture(scope="module")
def browser():
    """Not for the session: Playwright's event loop would be in the way of other tests."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        why = "no chromium on PATH; install Debian's package chromium"
        pytest.fail(why) if os.environ.get("CI") == "true" else pytest.skip(why)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def visit(browser):
    """Opens a report, and holds it to no console message, no dialog and no request but for itself."""
    events, pages = [], []

    def open_page(path, width=1000):
        page = browser.new_page(viewport={"width": width, "height": 800})
        pages.append(page)
        page.on("console", lambda message: events.append(message.text))
        page.on("pageerror", lambda error: events.append(error))
        page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda sent: sent.url.startswith((path.as_uri(), "data:")) or events.append(sent.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert events == []


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """A source and a clinic with two encoders and a deployed classifier, and its report. Copy it to change it."""
    warehouse = Warehouse(tmp_path_factory.mktemp("study") / "warehouse", progress=False)
    cohorts = {
        "archive": cohort(120, prefix="a", conditions=["melanoma", "nevus", "eczema"]),
        "clinic": cohort(200, seed=1),
    }
    for name, rows in cohorts.items():
        add(warehouse, name, rows, "strong")
        add(warehouse, name, rows, "weak", signal=0.5, seed=1)
    warehouse.analyze(source="archive")
    answers = cohorts["clinic"].select("image_id", predicted=cohorts["clinic"]["condition"].shift(1).fill_null("nevus"))
    warehouse.import_predictions(answers, model="app", cohort="clinic")
    warehouse.analyze()
    warehouse.report()
    return warehouse
