"""Imports point down the table in docs/architecture.md."""

import re
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_imports_point_down():
    table = (
        (ROOT / "docs/architecture.md")
        .read_text()
        .partition("## Layers")[2]
        .partition("## Kernels")[0]
    )
    rows = [line.split("|")[1] for line in table.splitlines() if line.startswith("| `")]
    order = [name.removesuffix(".py") for row in rows for name in re.findall(r"`(.*?)`", row)]
    order = ["__main__", "__init__", *order, "errors", "arrays"]
    for path in (ROOT / "src/naively").rglob("*.py"):
        own = path.relative_to(ROOT / "src/naively").parts[0].removesuffix(".py")
        for other in re.findall(r"from naively(?:\.| import )([a-z]\w*)", path.read_text()):
            assert order.index(other) >= order.index(own), f"{path} imports {other}"
