"""The manual stays short enough to read. The index and the byte formats in docs/reference/ are for look-up."""

from support import TOP

PAGES = sorted([TOP / "README.md", *TOP.glob("docs/*.md")])
MOST_WORDS = 22_000


def test_the_manual_is_short():
    words = {page.name: len(page.read_text().split()) for page in PAGES}
    assert sum(words.values()) < MOST_WORDS, words


def test_the_size_limit_is_stated_once():
    assert [page.name for page in PAGES if "500 MiB" in page.read_text()] == ["limits.md"]
