"""The docs agree with the code."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parent.parent


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}".split(".") for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)


def test_imports_follow_the_layers_of_the_architecture_page():
    table = (ROOT / "docs/architecture.md").read_text().split("## Layers")[1].split("## ")[0]
    rows = [
        re.findall(r"`(\w+)`", line.split("|")[1]) for line in table.splitlines() if "| `" in line
    ]
    layer = {part: k for k, row in enumerate(rows) for part in row}
    for path in (ROOT / "wp_controller").rglob("*.py"):
        part = path.relative_to(ROOT / "wp_controller").parts[0].removesuffix(".py")
        for top, *rest in [] if part.startswith("__") else imports(path):
            assert top != "rclpy" or part in ("ros", "rigs", "serving"), path
            if top == "wp_controller" and rest[0] != part:
                assert layer[rest[0]] < layer[part], f"{path} imports {rest[0]}"


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    pages = sorted(ROOT.glob("docs/*.md"))
    for page in [ROOT / "README.md", *pages]:
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / link).exists(), f"{page.name}: {link}"
    assert [p.name for p in pages if f"docs/{p.name}" not in (ROOT / "README.md").read_text()] == []


def test_the_python_example_finds_its_optimum():
    code, names = (
        re.search(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S)[1],
        {},
    )
    exec(code, names)
    best = names["tuner"].best()
    assert 50 < best["kp"] < 120 and 4 < best["kd"] < 9
