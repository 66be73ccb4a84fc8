"""Every command and example in the manual runs: `nox -s docs`."""

import pytest
from manual import DOCS, ROOT, Reader, blocks

PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md")), *sorted(ROOT.glob("*/*/README.md"))]


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if blocks(page, "sh") or blocks(page, "python")],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_a_page_can_be_followed(tmp_path, page):
    Reader(tmp_path).follow(page)
