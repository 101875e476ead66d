import ast
from pathlib import Path

import outgrow

LAYERS = [
    {"errors"},
    {"limits"},
    {"spectral"},
    {"evidence", "theory", "io"},
    {"schema"},
    {"features", "student"},
    {"workflow"},
    {"report"},
    {"experiments", "labelling"},
    {"cli"},
    {"__main__"},
]
HEIGHT = {package: height for height, layer in enumerate(LAYERS) for package in layer}


def imported_packages(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, "imports are absolute"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        for parts in (name.split(".") for name in names):
            if parts[0] == "outgrow" and len(parts) > 1 and parts[1] != "__version__":
                yield outgrow._HOMES.get(parts[1], parts[1]).split(".")[0]


def test_imports_only_go_down():
    root = Path(outgrow.__file__).parent
    edges = {
        (path.relative_to(root).parts[0].removesuffix(".py"), other)
        for path in root.rglob("*.py")
        if path != root / "__init__.py"
        for other in imported_packages(path.read_text(encoding="utf-8"))
    }
    assert ("student", "spectral") in edges
    assert [(own, other) for own, other in sorted(edges) if own != other and HEIGHT[other] >= HEIGHT[own]] == []
