"""The import statements of Python, JavaScript and the like."""

import posixpath
import re

from mdauto.workspace.loaded_code.references import SOMEWHERE, How, References, is_code

STRING = r"""(?P<quote>["'`])(?P<text>(?:\\.|(?!(?P=quote))[^\\\n]){0,1000}+)(?P=quote)"""
_NODE_SUFFIXES = (".js", ".mjs", ".cjs", ".ts", ".mts", ".jsx", ".tsx")


def strings_in(line: str) -> list[str]:
    """Return a line's string literals, with what is filled in at run time as unknown."""
    return [re.sub(r"[$#]?\{[^{}]*\}|%s", SOMEWHERE, found["text"]) for found in re.finditer(STRING, line)]


def python(found: References, origin: str, source: str) -> None:
    start = r"""(?m)(?:^|[;:"'])[ \t]*+"""
    for package, names in re.findall(
        rf"{start}(?:from ++([\w.]+) ++)?import[ \t]*+(\([^()]*\)|\b[\w., \t]+|\*)", source
    ):
        listed = [part.split()[0] for part in names.strip("()").split(",") if part.strip()]
        for name in listed:
            if name == "*":  # `__all__` may name any module of the package
                module(found, origin, package)
            module(found, origin, f"{package}{'.' * bool(package.strip('.'))}{name}")
    for call in re.findall(r"\b(?:import_module|__import__|run_module)\((.*)", source):
        name = "".join(strings_in(call)[:1])
        module(found, origin, name + SOMEWHERE * name.endswith("."))
    if re.search(r"\bsys\.path\b|\baddsitedir\b", source):
        found.search(origin, ".")
        lines = re.findall(r"(?m)^.*\b(?:sys\.path|addsitedir)\b.*(?:[(,]\n.*)?", source)
        used = set(re.findall(r"\w+", " ".join(lines)))
        lines += [value for name, value in re.findall(r"(?m)^[ \t]*+(\w+)(?::[^=\n]+)? *=(.*)", source) if name in used]
        found.search(origin, *("/".join(strings_in(line)) for line in lines))


def module(found: References, origin: str, dotted: str, how: How = How.MODULE) -> None:
    """Add a Python module, and each package on the way to it."""
    dots = len(dotted) - len(dotted.lstrip("."))
    up, parts = "../" * (dots - 1), dotted[dots:].split(".")
    if dots:
        how = How.IMPORTED
        found.add(origin, how, f"{up}__init__.py")
    for depth in range(1, len(parts) + 1):
        if (path := "/".join(parts[:depth])).strip(SOMEWHERE):
            found.add(origin, how, f"{up}{path}.py", f"{up}{path}/__init__.py")


def node(found: References, origin: str, source: str) -> None:
    for statement in re.finditer(rf"\b(?:(?:require|import)\s*+\(|from|import)\s*+{STRING}", source):
        if (name := strings_in(statement[0])[0]).startswith((".", "/")):
            node_file(found, origin, name, How.IMPORTED)
    for call in re.findall(r"\b(?:require|import)\((?:path\.)?(?:join|resolve)\((.*)", source):
        node_file(found, origin, "/".join(strings_in(call)), How.IMPORTED)


def node_file(found: References, origin: str, name: str, how: How) -> None:
    """Add each file that Node would try for a name. JSON is data, which a run may well keep up."""
    if is_code(name):
        found.add(origin, how, name, re.sub(r"\.([mc]?)js$", r".\1ts", name))
    elif not name.endswith(".json"):
        endings = [*_NODE_SUFFIXES, *(f"/index{suffix}" for suffix in _NODE_SUFFIXES), "/package.json"]
        found.add(origin, how, *(name + ending for ending in endings))


def other(found: References, origin: str, source: str) -> None:
    """Add what Ruby, Perl, PHP, Lua, R, awk and jq load."""
    suffix = posixpath.splitext(origin)[1]
    keywords = r"require(?:_relative|_once)?|include(?:_once)?|import|load|source|do|dofile|loadfile"
    for rest in re.findall(rf"""\b(?:{keywords})\b[ (]*+((?:["']|__DIR__|File\.|dirname).*)""", source):
        for name in strings_in(rest)[:1]:
            name = name.replace(".", "/") if suffix == ".lua" and not is_code(name) else name
            name = re.sub(r"^(\$[\w:]+)?/", f"{SOMEWHERE}/", name if is_code(name) else name + suffix)
            found.add(origin, How.SOURCED, name, f"lib/{name}")
    if suffix in (".pl", ".pm"):
        for line in re.findall(r"\buse lib\b.*", source):
            found.search(origin, *(re.sub(r"^\$[\w:]+", SOMEWHERE, name) for name in strings_in(line)))
        packages = re.findall(r"\b(?:use|require) +([A-Z][\w:]*)", source)
        found.add(origin, How.MODULE, *(f"{name.replace('::', '/')}.pm" for name in packages))
