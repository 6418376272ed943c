import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.serving import Visitor, chromium, running
from eval.locations import demo_folder

expect.set_options(timeout=60_000)  # a cold cache compiles kernels


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """Five classes of the demo, beside a file that is no part of any collection."""
    folder = tmp_path_factory.mktemp("served") / "photos"
    for name in ("cat", "fig", "pagoda", "red-spaniel", "golden-spaniel"):
        shutil.copytree(demo_folder() / name, folder / name)
    (folder.parent / "private.txt").write_text("top secret")
    shutil.copy(demo_folder() / "rocket/01.jpg", folder.parent / "private.jpg")
    return folder


@pytest.fixture(scope="session")
def app(photos, session_cache):
    with running(photos) as started:
        yield started


@pytest.fixture(scope="session")
def public_app(photos, session_cache):
    with running(photos, "-c", "pud@mr1", "--public") as started:
        yield started


@pytest.fixture
def visitor(public_app):
    with Visitor(public_app.url) as client:
        yield client


@pytest.fixture(scope="module")
def browser():
    if not chromium():
        pytest.skip("there is no Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium()).new_context()


@pytest.fixture
def page(browser):
    """A new visitor's tab. A console error, a dialog opened by injected script or an outside request fails the test."""
    faults = []

    def stay_here(request):
        if not request.url.startswith(("http://127.0.0.1:", "data:", "blob:", "file:")):
            faults.append(request.url)

    browser.clear_cookies()
    tab = browser.new_page()
    tab.set_default_timeout(120_000)
    tab.on("console", lambda message: message.type == "error" and faults.append((message.text, message.location)))
    tab.on("pageerror", lambda error: faults.append(error))
    tab.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    tab.on("request", stay_here)
    yield tab
    tab.close()
    assert not faults
