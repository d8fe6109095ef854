"""Faults that have one reading are put in sound files of any layout. Fixing must give back the very bytes."""

import json
import tempfile
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

import rspec
from rspec._config import toml
from rspec._findings.findings import Findings
from rspec._fixing.json_text import JsonText
from rspec._fixing.text import replaced

# Each key, with its value, and the ways in which either may be written wrongly.
SETTINGS = {
    ("resource",): [
        (["noverify", "no-verify", "noverfy"], ["true", '"true"', '"yes"']),
        (["config", "confg"], ['[{hosts = "elm[1-4]",cores="0-3" }]', '[{host = "elm[1-4]",core="0-3" }]']),
    ],
    ("job-manager",): [(["inactive-age-limit", "inactive_age_limit"], ['"7d"', '"7 days"'])],
    ("policy", "limits"): [(["duration", "duraton"], ["'8h'", "'8 h'"])],
    ("tbon",): [(["interface-hint", "interface_hint"], ['"lo"'])],
    ("other", "project"): [(["interface_hint"], ['"""\nduration = "8 h" # no comment\n"""'])],
}
TYPOS_OF_TABLES = {"job-manager": "job_manager", "limits": "limit", "policy": "polcy"}

comments = st.sampled_from(["", " ", "  # duration = '8 h'", "# Größe \udcff", '\t# "[resource]"'])
blanks = st.sampled_from(["", " ", "\t", "   "])


@st.composite
def sites(draw):
    """A sound text, and the same with faults."""
    sections = []
    for table in draw(st.permutations(list(SETTINGS))):
        names = [(name, draw(st.sampled_from([name, TYPOS_OF_TABLES.get(name, name)]))) for name in table]
        dotted = [draw(st.shared(blanks, key="dot")).join(["", ".", ""]).join(side) for side in zip(*names)]
        pairs = []
        for keys, values in SETTINGS[table]:
            form = draw(st.sampled_from(["{}", '"{}"', "'{}'"])) + f"{draw(blanks)}={draw(blanks)}{{}}"
            wrong = draw(st.sampled_from(keys)), draw(st.sampled_from(values))
            pairs.append((form.format(keys[0], values[0]), form.format(*wrong)))
        style, margin, comment = draw(st.sampled_from(["header", "dotted", "inline"])), draw(blanks), draw(comments)
        sides = []
        for name, own in zip(dotted, zip(*pairs)):
            lines = {
                "header": [f"[{name}]", *own],
                "dotted": [f"{name}.{pair}" for pair in own],
                "inline": [f"{name} = {{{', '.join(own)}}}"],
            }[style]
            sides.append("".join(f"{margin}{line}{comment}\n" for line in lines))
        sections.append((style == "header", sides))
    sections.sort(key=lambda section: section[0])
    newline, end = draw(st.sampled_from(["\n", "\r\n"])), draw(st.sampled_from(["", "\n", "\n\n"]))
    return [("".join(side)[:-1] + end).replace("\n", newline) for side in zip(*(sides for _, sides in sections))]


def after_fixing(name, text):
    """The text after `fix`, which a second run must leave as it is."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        path.write_bytes(text.encode("utf-8", "surrogateescape"))
        (done,) = rspec.fix(path).values()
        content = path.read_bytes()
        (again,) = rspec.fix(path).values()
        assert (path.read_bytes(), again.fixes, again.diff) == (content, {}, "")
    assert again.report.findings == done.report.findings
    return content.decode("utf-8", "surrogateescape")


@given(sites())
def test_toml_comes_back_byte_for_byte(texts):
    sound, faulty = texts
    assert after_fixing("flux.toml", faulty) == sound


@given(sites(), st.data())
def test_a_misplaced_key_moves_with_its_comment(texts, data):
    newline = "\r\n" if "\r\n" in texts[0] else "\n"
    lines = texts[0].split(newline)
    places = [0, *(index + 1 for index, line in enumerate(lines) if line.lstrip().startswith(("[tbon", "[job-")))]
    lines.insert(data.draw(st.sampled_from(places)), 'exclude = "elm1"  # login')
    before = newline.join(lines)
    after = after_fixing("flux.toml", before)
    expected = toml.parse(texts[0], Findings())
    expected["resource"]["exclude"] = "elm1"
    # An inline table has no room for the comment.
    assert toml.parse(after, Findings()) == expected or ("resource = {" in before and after == before)
    assert sorted(text for text, _ in toml.comments(after + newline)) == sorted(
        text for text, _ in toml.comments(before + newline)
    )


@given(sites(), st.data())
def test_any_damage_to_toml_is_fixed_at_most_once(texts, data):
    text = texts[1]
    start = data.draw(st.integers(0, len(text)))
    damage = data.draw(st.sampled_from(["", "s", "_", ".", "\n", '"', "[limits]\n", "\n[resource.policy]\n"]))
    before = text[:start] + damage + text[start + data.draw(st.integers(0, 3)) :]
    after = after_fixing("flux.toml", before)
    assert after == before or toml.parse(after, Findings()) is not None


GRAPH = rspec.add_topology(rspec.build("oak[1-2]", "0")).replace(queue="batch").to_dict()
TYPOS_OF_R = {
    "version": "verison",
    "execution": "executon",
    "R_lite": "r_lite",
    "children": "childern",
    "nodelist": "node-list",
    "scheduling": "sheduling",
    "graph": "grpah",
    "edges": "egdes",
    "metadata": "meta_data",
    "paths": "path",
    "source": "souce",
    "queue": "queeu",
}
layouts = st.fixed_dictionaries(
    {
        "indent": st.sampled_from([None, 1, "\t"]),
        "separators": st.sampled_from([(",", ":"), (",", ": "), (" , ", " : ")]),
    }
)


@given(layouts, st.sampled_from(["\n", "\r\n"]), st.sets(st.sampled_from(sorted(TYPOS_OF_R)), max_size=4), st.data())
def test_json_comes_back_byte_for_byte(layout, newline, keys, data):
    sound = faulty = json.dumps(GRAPH, **layout).replace("\n", newline)
    for key in sorted(keys):
        faulty = faulty.replace(f'"{key}"', f'"{TYPOS_OF_R[key]}"', data.draw(st.sampled_from([1, -1])))
    assert after_fixing("R.json", faulty) == sound


values = st.recursive(
    st.sampled_from([None, 2, "", '": é']),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abcd"), inner),
    max_leaves=8,
)
objects = st.dictionaries(st.sampled_from("abcd"), values)


@given(objects, objects, layouts)
def test_a_patch_gives_the_new_value_and_keeps_what_is_equal(old, new, layout):
    text = json.dumps(old, **layout)
    assert json.loads(replaced(text, JsonText(text).patch((), json.dumps(new)))) == new
    assert JsonText(text).patch((), json.dumps(old)) == []
