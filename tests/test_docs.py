"""The examples in the README and the docs run, and their links lead somewhere."""

import doctest
import re
import subprocess

import pytest

from tests.support.manual import PAGES, activated, blocks

# Set-up and benchmarks are too slow for this; test_readme*.py run those with servers or data.
ELSEWHERE = re.compile(r"^make |-m benchmarks|127\.0\.0\.1|STREAM_GP_DATA", re.MULTILINE)


def examples(page):
    found = blocks(page, "python", "pycon", "sh")
    return [(language, text) for language, text in found if not ELSEWHERE.search(text)]


@pytest.mark.slow
@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, text in examples(page):
        if language == "sh":
            assert subprocess.run(["sh", "-ec", text], env=activated()).returncode == 0
        elif language == "python":
            exec(compile(text, page.name, "exec"), names)
        else:
            session = doctest.DocTestParser().get_doctest(text, names, page.name, None, 0)
            assert not doctest.DocTestRunner().run(session, clear_globs=False).failed
            names = session.globs


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings}
