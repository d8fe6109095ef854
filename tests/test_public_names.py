"""What holds for every public name."""

import copy
import copyreg
import inspect
import pickle
import re
import subprocess
import sys
import typing

import pytest
from support import ROOT

import rspec
import rspec.batch
import rspec.flux

# `pool_class` is made from Flux's bindings.
NAMES = [
    (module, name) for module in (rspec, rspec.batch, rspec.flux) for name in module.__all__ if name != "pool_class"
]
every_name = pytest.mark.parametrize(("module", "name"), NAMES, ids=lambda value: getattr(value, "__name__", value))


@every_name
def test_its_annotations_can_be_read(module, name):
    value = getattr(module, name)
    members = [value]
    if inspect.isclass(value):
        members += [member for key, member in vars(value).items() if key == "__init__" or not key.startswith("_")]
    functions = [member.fget if isinstance(member, property) else member for member in members]
    for function in functions:
        if inspect.isclass(function):
            assert not any(isinstance(hint, str) for hint in typing.get_type_hints(function).values())
        elif inspect.isfunction(function):
            assert "return" in typing.get_type_hints(function)


@every_name
def test_it_has_source_and_a_docstring(module, name):
    value = getattr(module, name)
    if inspect.isclass(value):
        assert f"class {name}" in inspect.getsource(value)
        assert value in copyreg.dispatch_table, "it needs @public"
    assert value.__doc__ or not (inspect.isclass(value) or inspect.isfunction(value))


def stored_values():
    R = rspec.build("oak[1-2]", "0-1").generate_graph()
    state = rspec.recover([{"id": 1, "R": R}, {"id": 2, "R": R}], R)
    return [
        *(R, R.ranks, R.nodelist, next(R.nodes()), state, rspec.Pool(R), rspec.Recovery(R), rspec.validate("{}")),
        *(rspec.explain("host-count"), rspec.tree(R), rspec.compare(R, R.release("0")), rspec.sync(R)),
        rspec.flux.Snapshot([], rspec.dumps(R), {}, {}),
    ]


@pytest.mark.parametrize("protocol", [2, pickle.HIGHEST_PROTOCOL])
def test_values_pickle_under_public_names(protocol):
    for value in stored_values():
        stored = pickle.dumps(value, protocol)
        assert not re.search(rb"rspec[\w.]*\._", stored)
        assert type(pickle.loads(stored)) is type(copy.copy(value)) is type(copy.deepcopy(value)) is type(value)


def test_errors_pickle_under_public_names():
    for fail in (lambda: rspec.IdSet("3-1"), lambda: rspec.loads("{}")):
        with pytest.raises(rspec.Error) as caught:
            fail()
        stored = pickle.dumps(caught.value)
        assert (b"rspec._" in stored, str(pickle.loads(stored))) == (False, str(caught.value))


def test_an_error_of_the_first_release_opens():
    error = pickle.loads(b"crspec._base.errors\nRuleBroken\n(Vwrong\nVidset-invalid\ntR.")
    assert (isinstance(error, rspec.Error), str(error)) == (True, "wrong")
    assert not hasattr(sys.modules["rspec._base.errors"], "__file__")


@pytest.mark.parametrize(
    ("stored", "now"), [("batch._requesting\nRequest", "Request"), ("batch._importing\nImported", "Imported")]
)
def test_the_first_releases_classes_of_batch_open_in_a_new_process(stored, now):
    script = f"import pickle; found = pickle.loads({f'crspec.{stored}{chr(10)}.'.encode()}); print(found)"
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True)
    assert printed == f"{getattr(rspec.batch, now)}\n"


def test_rules_and_schemas_can_be_looked_up():
    assert rspec.rules()["host-count"] == rspec.explain("host-count")
    assert (rspec.explain("host-count").severity, "queues" in str(rspec.schema("config"))) == ("error", True)
    with pytest.raises(rspec.Error, match="did you mean host-count"):
        rspec.explain("host-cuont")
    with pytest.raises(rspec.Error, match="name must be"):
        rspec.schema("../x")


@every_name
def test_the_types_in_its_signature_are_exported(module, name):
    value = getattr(module, name)
    members = (
        [member for key, member in vars(value).items() if key == "__init__" or key[0] != "_"]
        if inspect.isclass(value)
        else [value]
    )
    hints = [typing.get_type_hints(member) for member in members if inspect.isfunction(member)]
    for cls in re.findall(r"rspec[\w.]*\.(\w+)", repr(hints)):
        assert cls in [exported for _, exported in NAMES]


# A pickle of a function, such as one in a task that waits for a worker, names the module that defined it.
RELEASED_FUNCTIONS = {
    "_config.config": "from_config",
    "_config.hwloc": "from_hwloc",
    "_config.site": "excluded_ranks validate_config",
    "_document.building": "build",
    "_document.io": "dump dumps from_dict from_scheduling load load_all loads",
    "_document.reference": "explain rules schema",
    "_document.scheduling": "load_scheduling",
    "_document.validation": "validate validate_file",
    "_document.verbs": "append verify",
    "_inventories.sync": "sync",
    "_inventories.topology": "add_topology",
    "_recovery.files": "read_records",
    "_recovery.recovery": "recover",
    "_render.comparison": "compare",
    "_render.drawing": "draw",
    "_render.export": "export",
    "_render.summary": "summary",
    "_render.tree": "tree",
    "batch._cluster": "import_cluster",
    "batch._job": "import_job",
    "batch._request": "request",
    "batch._variables": "variables",
    "flux._snapshot": "snapshot",
}


@pytest.mark.parametrize("module", RELEASED_FUNCTIONS)
def test_a_pickle_of_a_released_function_opens(module):
    for name in RELEASED_FUNCTIONS[module].split():
        assert (pickle.loads(f"crspec.{module}\n{name}\n.".encode()),) == tuple(
            getattr(package, name) for package, exported in NAMES if exported == name
        )
