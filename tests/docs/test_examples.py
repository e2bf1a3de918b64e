import re

import pytest

from tests.docs.examples import run_examples
from tests.docs.pages import PAGES, name_of

MEASURED_IN_PLACE = (
    "docs/tutorial.md",
    "docs/guides/describing-a-cluster.md",
    "docs/guides/operations.md",
    "docs/guides/serving.md",
    "docs/background/published-figures.md",
)
"""Pages on which each figure with two or more decimals and a % or a sign is from an example."""


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_examples_of_a_page_run(page):
    printed = run_examples(page)
    if name_of(page) in MEASURED_IN_PLACE:
        quoted = re.findall(r"\d+\.\d{2,}%|[+−]\d+\.\d{2,}", page.read_text(encoding="utf-8"))
        assert [figure for figure in quoted if figure not in printed] == []


def test_a_page_continues_a_file_that_it_links_to(tmp_path):
    (tmp_path / "first.md").write_text("```yaml\n# a.yaml\none: 1\n```")
    page = tmp_path / "second.md"
    page.write_text("[`a.yaml`](first.md)\n\n```yaml\n# a.yaml, continued\ntwo: 2\n```")
    run_examples(page)
    assert (tmp_path / "a.yaml").read_text() == "# a.yaml\none: 1\n# a.yaml, continued\ntwo: 2\n"


@pytest.mark.parametrize(
    ("example", "complaint"),
    [
        ("```console\n$ simcluster init no-such-thing\n```", "exits 2"),
        ("```console\n$ simcluster init bursts\nWrote spares.yaml\n```", "does not print"),
        (
            "```yaml\n# a.yaml\n```\n```python\nassert not open('a.yaml').read(), 'saved'\n```",
            "saved",
        ),
    ],
)
def test_a_wrong_example_fails(example, complaint, tmp_path):
    page = tmp_path / "page.md"
    page.write_text(example)
    with pytest.raises(AssertionError, match=complaint):
        run_examples(page)
