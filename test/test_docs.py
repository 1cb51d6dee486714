"""The docs agree with the code."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGES = sorted(ROOT.glob("docs/*.md"))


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


def anchors(page):
    """The anchors that GitHub makes of the page's headings."""
    prose = re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.S | re.M)
    headings = re.findall(r"^#+ (.*)", prose, re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_every_link_leads_to_a_file_and_to_its_heading():
    broken = []
    for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *PAGES]:
        for link in re.findall(r"\]\((?!http)([^)\s]+)\)", page.read_text(encoding="utf-8")):
            file, _, anchor = link.partition("#")
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {link}")
    assert broken == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert PAGES and [page.name for page in PAGES if f"docs/{page.name}" not in readme] == []
