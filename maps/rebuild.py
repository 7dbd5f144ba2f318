"""Rebuild this folder: the demo's maps, and a screenshot of one. Needs Chromium."""

import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright

from routeq.cli.demo import a_to_g, helsinki, office_fire

FOLDER = Path(__file__).resolve().parent

if __name__ == "__main__":
    a_to_g(FOLDER)
    helsinki(FOLDER)
    office = office_fire(FOLDER)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1180, "height": 580}, device_scale_factor=1.5)
        page.goto(office.as_uri())
        page.screenshot(path=office.with_suffix(".png"))
