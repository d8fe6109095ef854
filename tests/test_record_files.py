"""Files of job records, whole and damaged."""

import io
import json
import random

import pytest

import rspec

INVENTORY = rspec.build("oak[0-5]", "0-1").generate_graph()
LAYOUTS = {
    "lines": ("", "\n", "\n", None),
    "windows lines": ("", "\r\n", "\r\n", None),
    "one line": ("", "", "", None),
    "array": ("[", ", ", "]", None),
    "array of lines": ("[\n  ", ",\n  ", "\n]\n", None),
    "indented": ("", "\n", "\n", 2),
    "indented array": ("[\n", ",\n", "\n]", 4),
    "flush left": ("", "\n", "\n", 0),
}


def record(job, rng):
    """Keys in any order, and values that look like records or hold their punctuation."""
    R = INVENTORY.allocate(INVENTORY.select(ranks=[job]), scheduling=rng.random() < 0.5)
    fields = {"id": rng.choice([job, str(job)]), "R": rng.choice([R.to_dict(), rspec.dumps(R)]), "queue": "batch"}
    fields["name"] = rng.choice(["}", "{", '"}, {"id": 9, "R": 1}', "a\\", "it's"])
    fields["jobspec"] = {"tasks": [{"command": ["echo", "{", "}}"]}], "attributes": {"user": {"R": {}}}}
    return dict(rng.sample(list(fields.items()), len(fields)))


def damaged(text, rng):
    at = rng.choice([rng.randrange(len(text)), rng.choice([i for i, c in enumerate(text) if c in '"{}[]:,'])])
    return rng.choice(
        [
            text[: at + 1],
            text[at:],
            text[:at] + text[at + 1 :],
            text[:at] + rng.choice('"{}[]:,\\\n\0') + text[at:],
            text[:at] + text[at + rng.randrange(60) :],
            text.replace('"', "'"),
            " " + text.replace('"batch"', "batch"),
        ]
    )


def is_json(text):
    try:
        json.loads(text)
    except ValueError:
        return False
    return True


def check_damage(layout, seed):
    before, between, after, indent = LAYOUTS[layout]
    rng = random.Random(seed)
    records = [record(job, rng) for job in range(6)]
    texts = [json.dumps(one, indent=indent) for one in records]
    broken = rng.sample(range(6), rng.choice([1, 1, 2, 3]))
    for job in broken:
        texts[job] = damaged(texts[job], rng)
    found = rspec.read_records(io.StringIO(before + between.join(texts) + after))
    whole = [one for job, one in enumerate(records) if job not in broken]
    assert [one for one in found if one in whole] == whole, seed
    if any(records[job] not in found and not is_json(texts[job]) for job in broken):
        assert rspec.recover(found).problems or len(found) == 6, seed


@pytest.mark.parametrize("layout", LAYOUTS)
def test_broken_records_cost_no_whole_one(layout):
    for seed in range(40):
        check_damage(layout, seed)


def read(text):
    return [(one["id"], one.get("error", "").partition(": ")[0]) for one in rspec.read_records(io.StringIO(text))]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{"id": 1, "R":\n{"id": 2, "R": {}}\n{"id": 3, "R": {}}', [(1, "<file>:1"), (2, ""), (3, "")]),
        ('{"id": 1, "R":{"id": 2, "R": {}}', [(1, "<file>:1"), (2, "")]),
        ('{"id": 0, "R": {}}\n\n{"queue": x,\n"id": "f2", "R": {}}', [(0, ""), (1, "<file>:3")]),
        ('{"id": 1,\n"R": x} {"id": 2, "R\n{"que', [(1, "<file>:2"), (2, "<file>:2"), (None, "<file>:3")]),
        ('"id": 1, "R": {"execution": {}}} {"id": 2, "R": {}}', [(None, "<file>:1"), (2, "")]),
        ('{"id": 1, "R": {"nodes": [{"id": "7"}, {"id": "8", x', [(1, "<file>:1")]),
        ('x {"id": 1, "R": {}, "user": {"id": 2, "R": {}}} y', [(None, "<file>:1"), (1, ""), (None, "<file>:1")]),
        ('{"id": 12', [(None, "<file>:1")]),
        ('{"id": 1, "id": 2, x', [(1, "<file>:1")]),
    ],
)
def test_each_broken_record_is_named_once(text, expected):
    assert read(text) == expected


def test_a_record_with_no_id_after_a_broken_one_still_holds_its_resources():
    R = rspec.dumps(rspec.build("oak0", "0-3"))
    for lacking in (f'{{"R": {R}}}', R):
        state = rspec.recover(rspec.read_records(io.StringIO(f'{{"id": 1, x}} {lacking}')))
        assert (len(state.unplaced), state.allocated.ncores) == (2, 4)


def test_a_broken_plain_document_is_named_by_its_file(tmp_path):
    (tmp_path / "f2A.R").write_text('{"version": 1, "execution": {')
    (found,) = rspec.read_records(tmp_path / "f2A.R")
    assert found["id"] == 67
    assert "f2A.R:1: the text ends" in rspec.recover([found]).problems[0].message


def test_an_open_file_is_named_in_messages(tmp_path):
    (tmp_path / "jobs").write_text("{")
    with open(tmp_path / "jobs") as file:
        assert "jobs:1: " in rspec.read_records(file)[0]["error"]


def test_a_record_may_have_keys_that_r_has():
    fields = {"id": 1, "R": {}, "scheduling": "fifo"}
    assert rspec.read_records(io.StringIO(json.dumps(fields))) == [fields]


def test_a_file_that_is_not_utf8_is_refused():
    with pytest.raises(rspec.Error, match=r"<file>:2:1: .*UTF-8"):
        rspec.read_records(io.BytesIO(b"{}\n\xff"))
