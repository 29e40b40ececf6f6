"""pyproject.toml declares every library that the code imports, where it is needed, and no other."""

import ast
import sys
import tomllib
from functools import cache
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "src/mdauto"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]

# The files and folders that are loaded only with each extra. All the others have only the core's libraries.
CODE_OF_EXTRA = {
    "mail": ["integrations/channels/mail"],
    "slack": ["integrations/channels/slack.py"],
    "telegram": ["integrations/channels/telegram.py", "integrations/channels/requests_errors.py"],
    "sms": ["integrations/channels/sms.py", "integrations/channels/requests_errors.py"],
    "github": ["integrations/channels/github"],
    "serve": ["server/web"],
    "mcp": ["server/mcp"],
    "temporal": ["scheduling/backends/temporal"],
}
USED_WITHOUT_IMPORT = {
    "serve": {"python-multipart"},  # Starlette parses forms with it
    "dev": {"hatchling", "import-linter", "mypy", "pytest-xdist", "ruff", "schemathesis"},  # programs and plugins
}


def declared(requirements):
    return {canonicalize_name(Requirement(each).name) for each in requirements} - {"mdauto"}


CORE = declared(PROJECT["dependencies"])


@cache
def modules_in(file):
    """Return the top-level modules that a file imports anywhere, also through `pytest.importorskip`."""
    names = []
    for node in ast.walk(ast.parse(file.read_bytes())):
        match node:
            case ast.Import():
                names += [alias.name for alias in node.names]
            case ast.ImportFrom(level=0):
                names.append(node.module)
            case ast.Call(func=ast.Attribute(attr="importorskip"), args=[ast.Constant(value=name), *_]):
                names.append(name)
    return {name.partition(".")[0] for name in names} - sys.stdlib_module_names - {"mdauto"}


@cache
def distributions():
    return {module: canonicalize_name(names[0]) for module, names in packages_distributions().items()}


def imported(files, own=frozenset()):
    """Return the libraries that the files import, each with one file that does. `own` are modules beside them."""
    return {distributions().get(name, name): str(file) for file in files for name in modules_in(file) - own}


def files_of(extra):
    paths = [PACKAGE / path for path in CODE_OF_EXTRA[extra]]
    assert all(path.exists() for path in paths)
    return {file for path in paths for file in (path.rglob("*.py") if path.is_dir() else [path])}


def undeclared(libraries, available):
    return {name: file for name, file in libraries.items() if name not in available}


def test_every_extra_is_checked():
    assert set(EXTRAS) == {*CODE_OF_EXTRA, "dev"}


def test_the_core_declares_what_it_imports():
    optional = {file for extra in CODE_OF_EXTRA for file in files_of(extra)}
    libraries = imported(set(PACKAGE.rglob("*.py")) - optional)
    assert undeclared(libraries, CORE) == {}
    assert CORE - set(libraries) == set()


@pytest.mark.parametrize("extra", CODE_OF_EXTRA)
def test_an_extra_declares_what_its_code_imports(extra):
    libraries = imported(files_of(extra))
    assert undeclared(libraries, CORE | declared(EXTRAS[extra])) == {}
    assert declared(EXTRAS[extra]) - set(libraries) == USED_WITHOUT_IMPORT.get(extra, set())


def test_dev_declares_what_tests_scripts_and_benchmarks_import():
    folders = [ROOT / name for name in ("tests", "scripts", "benchmarks")]
    own = {path.stem for folder in folders for path in folder.iterdir()}
    libraries = imported([file for folder in folders for file in folder.rglob("*.py")], own)
    [itself] = [each for each in map(Requirement, EXTRAS["dev"]) if each.name == "mdauto"]
    assert itself.extras == set(CODE_OF_EXTRA)
    runtime = CORE.union(*(declared(EXTRAS[extra]) for extra in CODE_OF_EXTRA))
    dev = declared(EXTRAS["dev"])
    assert undeclared(libraries, runtime | dev) == {}
    stubs = {f"types-{name}" for name in runtime}
    assert dev - set(libraries) - stubs == USED_WITHOUT_IMPORT["dev"]
