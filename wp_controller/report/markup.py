"""HTML in which text stays text: whatever is not already `Html` is escaped."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Iterable, Sequence
from html import escape

CSS = """
body { font: 15px/1.45 system-ui, sans-serif; color: #111827; background: #fff;
       max-width: 1040px; margin: 1.5em auto; padding: 0 1em; overflow-wrap: anywhere }
h1 { font-size: 1.45em; margin: 0 0 .2em }
h2 { font-size: 1.15em; margin: 1.5em 0 .2em }
p { margin: .3em 0 .8em; color: #4b5563 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .15em 1.6em .15em 0; border-bottom: 1px solid #e5e7eb; text-align: left }
.numbers :is(td, th):not(:first-child, :last-child) { text-align: right; white-space: nowrap }
.scroll { overflow-x: auto }
.numbers td:first-child { min-width: 8em }
.grid { display: grid; grid-template-columns: repeat(auto-fill, minmax(290px, 1fr)); gap: .6em 1em;
        align-items: end }
figure { margin: 0; break-inside: avoid }
figcaption { font-size: .9em }
img { width: 100%; display: block }
mark { display: inline-block; background: #fef3c7; padding: 0 .3em; border-radius: 3px }
details { margin: 1.5em 0 }
.old { color: #b45309 } .new { color: #0b62c4 }
"""


class Html(str):
    """Finished markup."""


def tag(name: str, *content: object, kind: str = "") -> Html:
    """An element of the CSS class `kind`."""
    inner = "".join(part if isinstance(part, Html) else escape(str(part)) for part in content)
    opening = f'{name} class="{kind}"' if kind else name
    return Html(f"<{opening}>{inner}</{name}>")


def table(head: Sequence[str], rows: Iterable[Sequence[object]], kind: str = "") -> Html:
    """A table of the CSS class `kind`, which scrolls if it is too wide."""
    body = (tag("tr", *(tag("td", cell) for cell in row)) for row in rows)
    whole = tag("table", tag("tr", *(tag("th", cell) for cell in head)), *body, kind=kind)
    return tag("div", whole, kind="scroll")


def figure(svg: bytes, description: str, *caption: object) -> Html:
    """A picture under its caption, embedded so that the page needs no other file."""
    source = f"data:image/svg+xml;base64,{b64encode(svg).decode()}"
    image = Html(f'<img alt="{escape(description)}" src="{source}">')
    return tag("figure", tag("figcaption", *caption), image)


def document(title: str, body: Iterable[Html]) -> str:
    """A whole page, with its style sheet."""
    head = [
        '<!DOCTYPE html>\n<html lang="en">\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        tag("title", title),
        tag("style", Html(CSS)),
    ]
    return "\n".join([*head, *body, "</html>\n"])
