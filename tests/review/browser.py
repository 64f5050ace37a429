"""Headless Chromium from PATH, kept off the network."""

import os
import shutil
from contextlib import contextmanager

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
FOCUSED = "document.activeElement.textContent.trim()"
OPEN_ALL = "document.querySelectorAll('details').forEach(box => box.open = true)"
_FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND"),
]


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    # Chromium does not start as root with its sandbox on.
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_FLAGS, chromium_sandbox=not is_root)
        try:
            yield browser
        finally:
            browser.close()


def width_of(image):
    return image.evaluate("image => image.decode().then(() => image.naturalWidth)")
