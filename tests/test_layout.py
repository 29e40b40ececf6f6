"""The rules of the source tree that import-linter cannot hold."""

import ast
import re
from pathlib import Path

import mdauto

SOURCE = Path(mdauto.__file__).parent
MODULES = {file.relative_to(SOURCE).as_posix(): ast.parse(file.read_bytes()) for file in SOURCE.rglob("*.py")}
SQL = r"\b(SELECT .* FROM|(INSERT|IGNORE|REPLACE) INTO|DELETE FROM|UPDATE \w+ SET|json_extract|IS NULL)\b|\w = \?"


def test_sql_stands_only_in_the_database_package():
    def is_sql(node):
        is_query = isinstance(node, ast.Attribute) and re.search(r"database\.(query|execute)", ast.unparse(node))
        return is_query or (isinstance(node, ast.Constant) and re.search(SQL, str(node.value)))

    found = {name for name, tree in MODULES.items() if any(map(is_sql, ast.walk(tree)))}
    assert {name.rpartition("/")[0] for name in found} == {"workspace/db"}


def test_few_imports_hide_inside_functions():
    inside = {
        (name, node.lineno)
        for name, tree in MODULES.items()
        for function in ast.walk(tree)
        if isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef) and not name.startswith("cli/")
        for node in ast.walk(function)
        if isinstance(node, ast.ImportFrom) and node.module.startswith("mdauto")
    }
    assert len(inside) < 50, sorted(inside)


def test_each_folder_of_tests_mirrors_a_package():
    folders = {file.parent.name for file in Path(__file__).parent.glob("*/test_*.py")}
    assert folders - {package.name for package in SOURCE.iterdir()} == {"compatibility"}
