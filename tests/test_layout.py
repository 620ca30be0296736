"""Stages do not import each other."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "dermhouse"
STAGES = {"ingest", "embed", "analysis", "warehouse", "report"}
MAY_IMPORT = {
    "errors": set(),
    "machine": set(),
    "photos": set(),
    "ingest": set(),
    "analysis": set(),
    "warehouse": set(),
    "embed": {"photos"},
    "demo": {"ingest"},
    "report": {"photos", "warehouse.folder"},
    "commands": {*STAGES, "demo", "photos"},
    "cli": {"commands", "embed.recipe", "warehouse.exports", "warehouse.folder"},
    "__init__": {"commands", "embed"},
    "__main__": {"cli"},
}
LIBRARIES = {
    "duckdb": {"warehouse", "report", "commands", "cli"},
    "faiss": {"analysis"},
    "altair": {"report"},
    "click": {"cli"},
    **{name: {"embed"} for name in ("torch", "timm", "transformers", "open_clip", "peft", "openvino")},
}


def imports(path):
    package = ".".join(path.relative_to(PACKAGE.parent).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize(
    "part", sorted({path.relative_to(PACKAGE).parts[0].removesuffix(".py") for path in PACKAGE.rglob("*.py")})
)
def test_imports_run_one_way(part):
    allowed = tuple(f"dermhouse.{name}." for name in {part, "errors", "machine", *MAY_IMPORT[part]})
    wrong = [
        (path.name, name)
        for path in [*PACKAGE.glob(f"{part}.py"), *PACKAGE.glob(f"{part}/**/*.py")]
        for name in imports(path)
        if (name.startswith("dermhouse.") and not f"{name}.".startswith(allowed))
        or part not in LIBRARIES.get(name.split(".")[0], {part})
    ]
    assert wrong == []


def test_the_engine_parses_on_python_3_12():
    shared = ("__init__", "errors", "machine", "photos")
    engine = [*PACKAGE.glob("embed/**/*.py"), *(PACKAGE / f"{name}.py" for name in shared)]
    trees = [ast.parse(path.read_text(encoding="utf-8"), feature_version=(3, 12)) for path in engine]
    assert not any(getattr(node, "is_lazy", False) for tree in trees for node in ast.walk(tree))
