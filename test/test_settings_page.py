"""Keeps the tables of docs/settings.md true. Run this file to rewrite them."""

from pathlib import Path
from typing import get_args, get_origin

from wp_controller import schema
from wp_controller.files import yaml_text
from wp_controller.rigs import AllSettings

PAGE = Path(__file__).resolve().parents[1] / "docs" / "settings.md"
MARK = "<!-- The rest of this page is generated. -->\n"
TYPES = {bool: "true or false", int: "integer", float: "number", str: "text"}


def type_name(hint):
    if get_origin(hint) is dict:
        return f"map of {type_name(get_args(hint)[1])}"
    if get_origin(hint) is tuple:
        return {float: "numbers", str: "names"}.get(get_args(hint)[0], "see above")
    return TYPES.get(hint) or type_name(get_args(hint)[0])


def row(name, declared):
    rule, unset = declared.rule, declared.default in (None, "", (), {})
    choices = ", ".join(f"`{choice}`" for choice in rule.choices)
    values = choices or ", ".join(filter(None, [type_name(declared.hint), rule.allowed()]))
    default = "" if unset else f"`{yaml_text.inline(declared.default)}`"
    cells = [f"`{name}`", default, values, rule.unit, rule.meaning]
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |\n"


def current_page():
    sections = {}
    for name, declared in schema.declarations(AllSettings).items():
        sections.setdefault(name.rpartition(".")[0], []).append(row(name, declared))
    text = PAGE.read_text(encoding="utf-8").partition(MARK)[0] + MARK
    for section, rows in sorted(sections.items()):
        text += f"\n### {f'`{section}`' if section else 'The run'}\n\n"
        text += "| Setting | Default | Values | Unit | Meaning |\n|---|---|---|---|---|\n"
        text += "".join(rows)
    return text


def test_the_page_matches_the_declarations():
    assert PAGE.read_text(encoding="utf-8") == current_page(), (
        "docs/settings.md is out of date: run python test/test_settings_page.py"
    )


if __name__ == "__main__":
    PAGE.write_text(current_page(), encoding="utf-8")
