"""The layout with a vertex or an edge to a line."""

import io
import json

import pytest
from graphs import INVENTORY, RACKED

import rspec
from rspec._cli.main import main
from rspec._document.io import dumps_like, has_lines

# More vertices than are written in one piece.
LARGE = rspec.build("oak[1-40]", "0-63").generate_graph()


@pytest.mark.parametrize("value", [INVENTORY, RACKED, LARGE, rspec.Scheduling.from_dict(RACKED.scheduling)])
def test_each_vertex_and_edge_has_a_line(value):
    text, data = rspec.dumps(value, lines=True), value.to_dict()
    graph = data.get("scheduling", data)["graph"]
    items = [json.loads(line.rstrip(",")) for line in text.splitlines()[1:] if not line.startswith("]")]
    assert items == graph["nodes"] + graph["edges"]
    assert text.replace("\n", "") == rspec.dumps(value)


@pytest.mark.parametrize("R", [rspec.build("oak1", "0"), RACKED.release("0-3")])
def test_with_no_vertices_there_is_one_line(R):
    assert rspec.dumps(R, lines=True) == rspec.dumps(R)


def test_dump_takes_lines_and_refuses_two_layouts():
    file = io.StringIO()
    rspec.dump(RACKED, file, lines=True)
    assert file.getvalue() == rspec.dumps(RACKED, lines=True) + "\n"
    with pytest.raises(rspec.Error, match="only one"):
        rspec.dumps(RACKED, 2, lines=True)


@pytest.mark.parametrize("layout", [{}, {"indent": 2}, {"indent": 4}, {"lines": True}])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_layout_is_recognized(layout, newline):
    original = rspec.dumps(INVENTORY, **layout).replace("\n", newline).encode()
    assert has_lines(original) == ("lines" in layout)
    assert dumps_like(RACKED, original) == rspec.dumps(RACKED, **layout)


def test_fmt_writes_the_layout_and_keeps_it(tmp_path):
    path, wanted = tmp_path / "R.json", rspec.dumps(RACKED, lines=True) + "\n"
    rspec.dump(RACKED, path)
    assert main(["fmt", "--check", "--lines", str(path)]) == 1
    assert (main(["fmt", "--lines", str(path)]), path.read_text()) == (0, wanted)
    assert main(["fmt", "--check", str(path)]) == main(["fmt", "--check", "--lines", str(path)]) == 0

    path.write_text(wanted.replace('"rank":"0-3"', '"rank":"0,1-3"'))
    assert main(["fmt", "--check", str(path)]) == 1
    assert (main(["fmt", str(path)]), path.read_text()) == (0, wanted)
    assert (main(["fmt", "--indent", "0", str(path)]), path.read_text()) == (0, rspec.dumps(RACKED) + "\n")
