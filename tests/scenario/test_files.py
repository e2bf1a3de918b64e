"""Files as people save them, and the limits on what they hold."""

import pytest

from simcluster.scenario.model import limits
from simcluster.scenario.parsing.loading import from_mapping, load, loads, variants
from tests.scenario.helpers import HERE, example, refusal

TEXT = (HERE / "valid/core.yaml").read_text(encoding="utf-8")
SMALL = "cluster: {nodes: 1}\nrun: {horizon: 1 d}\n"


@pytest.mark.parametrize(
    "data",
    [
        *(
            TEXT.encode(name)
            for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
        ),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\r").encode(),
        f"# 5 €\n{TEXT}".encode("cp1252"),
        f"---\n{TEXT}...\n---\n".encode(),
        TEXT.replace("\n  ", "\n\xa0\xa0").replace(": ", ":\xa0").encode(),
        TEXT.replace("scope: gpu", "Scope: GPU").replace("young", "Young").encode(),
        TEXT.replace("16384", "16,384")
        .replace("65000 h", "65,000 h")
        .replace("0.5", "0,5")
        .encode(),
        TEXT.replace("storage: {bandwidth: 500 GB/s}", "storage.bandwidth: 4 Tb/s").encode(),
    ],
    ids=range(13),
)
def test_another_way_to_save_or_type_it_gives_the_same_scenario(data, tmp_path):
    (tmp_path / "core.yaml").write_bytes(data)
    assert load(tmp_path / "core.yaml") == example("core")


@pytest.mark.parametrize("written", ["[8,192]", "[8,192,16,384]", "[1,024,2,048]", "[1,5, 2,5]"])
def test_commas_that_may_be_inside_numbers(written):
    assert "splits a list at every comma" in refusal(
        loads, f"{SMALL}sweep: {{run.seed: {written}}}"
    )


@pytest.mark.parametrize("seeds", [[1, 2, 4], [64, 128, 256], [4096, 8192]])
def test_commas_that_cannot_be(seeds):
    scenario = loads(f"{SMALL}sweep: {{run.seed: {str(seeds).replace(' ', '')}}}")
    assert [variant.scenario.run.seed for variant in variants(scenario)] == seeds


def test_names_keep_their_case_and_are_never_read_as_other_types():
    names = ["0.10", "No", "null"]
    sources = "".join(f"  {name}: {{scope: gpu, events: []}}\n" for name in names)
    assert [failure.name for failure in loads(f"{SMALL}failures:\n{sources}").failures] == names


def bomb(first):
    levels = (f"x-{n}: &a{n} {first.replace('@', f'*a{n - 1}')}" for n in range(1, 40))
    return "\n".join(["x-0: &a0 [1]", *levels])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("#" * (limits.FILE_BYTES + 1), "larger than 1 MB"),
        ("a: " + "[" * 100_000, "nested more than 20"),
        (bomb("[@, @, @, @, @, @, @, @]"), "passes 100,000 values"),
        (bomb("[@]"), "nested more than 20"),
        ("a: &a [*a]", "no complete anchor"),
        ("name: a\x07", "'\\x07' is a control character"),
        ('name: "\\UFFFFFFFF"', "not YAML"),
        ("- cluster", "this is a list, not a scenario"),
        ("cluster: {nodes: 99M}\nrun: {horizon: 1 d}", "the limit is 100,000,000"),
        (SMALL + "jobs:\n" + "".join(f"  j{n}: {{}}\n" for n in range(257)), "the limit is 256"),
        (SMALL + "".join(f"k{n}: 1\n" for n in range(100)), "and 50 more problems"),
    ],
    ids=range(11),
)
def test_limits(text, cause):
    assert cause in refusal(loads, text)


def test_a_mapping_that_holds_itself():
    mapping = {}
    mapping["cluster"] = mapping
    assert "holds itself" in refusal(from_mapping, mapping)


def test_what_is_not_a_scenario_file(tmp_path):
    (tmp_path / "mine.yaml").write_bytes(b"\x89PNG\x81\x00")
    assert "is a control character" in refusal(load, tmp_path / "mine.yaml")
    assert "mine.yaml?" in refusal(load, tmp_path / "mine.yml")
    assert "cannot be read" in refusal(load, tmp_path)
    assert "cannot be read" in refusal(load, "x" * 5000)
    assert refusal(load, "a\x1b[2J.yaml").isprintable()
