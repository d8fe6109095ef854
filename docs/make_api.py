"""Make the API reference from the docstrings: `python docs/make_api.py > docs/api.md`.

It reads the source and not the objects, so that every version of Python gives the same text.
"""

import ast
import inspect
import itertools
import re
import sys
from importlib import import_module

MODULES = ["rspec", "rspec.batch", "rspec.flux", "rspec.testing", "rspec.typing"]
HEAD = """# API reference

This page is made from the docstrings by `docs/make_api.py`. [Library](library.md) is the introduction. Signatures are
shown without their types; `help()` and a type checker have those."""


def prose(docstring):
    """A docstring as Markdown, with its examples fenced."""
    paragraphs = re.split(r"\n\n", docstring or "")
    return "\n\n".join(f"```pycon\n{text}\n```" if text.startswith(">>>") else text for text in paragraphs if text)


def signature(name, function):
    for argument in ast.walk(function.args):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    arguments = re.sub(r"^(self|cls|draw)\b(, )?", "", ast.unparse(function.args))
    return name if arguments == "*_" else f"{name}({arguments})"


def comment_above(node, lines):
    comments = itertools.takewhile(lambda line: line.lstrip().startswith("#"), reversed(lines[: node.lineno - 1]))
    return " ".join(line.strip().removeprefix("# ") for line in reversed(list(comments)))


def members(cls, lines):
    """The name and the description of each public field, property and method."""
    for node in cls.body:
        if isinstance(node, ast.AnnAssign):
            yield node.target.id, comment_above(node, lines)
        elif isinstance(node, ast.FunctionDef):
            decorators = " ".join(map(ast.unparse, node.decorator_list))
            if "overload" not in decorators and ".setter" not in decorators:
                name = node.name if "property" in decorators else signature(node.name, node)
                yield name, prose(ast.get_docstring(node))


def class_section(cls, lines):
    init = next((node for node in cls.body if getattr(node, "name", "") == "__init__"), None)
    bases = [name for name in map(ast.unparse, cls.bases) if name.endswith("Error")]
    yield f"`class {signature(cls.name, init) if init else cls.name}`" + "".join(
        f", a kind of `{name}`" for name in bases
    )
    yield prose(ast.get_docstring(cls))
    yield prose(init and ast.get_docstring(init))
    public = [(name, text) for name, text in members(cls, lines) if not name.startswith("_")]
    if bare := [f"`{name}`" for name, text in public if not text]:
        yield f"Fields: {', '.join(bare)}."
    yield "\n".join(f"- `{name}`: " + re.sub(r"\n(?=.)", "\n  ", text) for name, text in public if text)


def definition(module, name):
    """The statements that define a name and that follow it, and the lines of their file, following any imports."""
    source = inspect.getsource(module)
    body = ast.parse(source).body
    for index, node in reversed(list(enumerate(body))):
        targets = getattr(node, "targets", None) or [getattr(node, "target", None)]
        if name in (getattr(node, "name", None), getattr(targets[0], "id", None)):
            return body[index:], source.splitlines()
    for node in ast.walk(ast.Module(body, [])):
        if isinstance(node, ast.ImportFrom) and name in [alias.name for alias in node.names]:
            return definition(import_module("." * node.level + (node.module or ""), module.__package__), name)
    raise LookupError(f"{module.__name__} does not define {name}")


def section(module, name):
    (node, *following), lines = definition(module, name)
    yield f"### {name}"
    if isinstance(node, ast.ClassDef):
        yield from class_section(node, lines)
    elif isinstance(node, ast.FunctionDef):
        yield f"`{signature(name, node)}`"
        yield prose(ast.get_docstring(node))
    else:
        yield f"`{ast.unparse(node.value)}`"
        yield comment_above(node, lines) or prose(ast.get_docstring(ast.Module(following, [])))


def page():
    parts = [HEAD]
    for module in map(import_module, MODULES):
        parts += [f"## {module.__name__}", prose(inspect.getdoc(module))]
        for name in sorted(module.__all__, key=str.lower):
            parts += section(module, name)
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    sys.stdout.buffer.write(page().encode())
