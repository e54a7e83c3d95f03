"""Draw the README's picture of `cohjax explain`. It needs chromium on the PATH.

python scripts/readme_picture.py
"""

import io
import shutil
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

import cohjax

ROOT = Path(__file__).resolve().parents[1]


def main() -> None:
    """Photograph the marked text of the example, down to its code block."""
    (draft,) = cohjax.read(ROOT / "examples/guide.md")
    html = cohjax.load().explain(draft).to_html()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 880, "height": 600})
        page.set_content(html)
        page.add_style_tag(content=".text { padding: 1px 1em 1em } .text h2 { display: none }")
        page.add_style_tag(content=".text .scroll { display: none }")
        picture = page.locator("section.text").screenshot()
    Image.open(io.BytesIO(picture)).quantize(128).save(ROOT / "docs/explain.png", optimize=True)


if __name__ == "__main__":
    main()
