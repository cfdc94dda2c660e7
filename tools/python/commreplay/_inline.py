"""Puts a report's page into a notebook's cell."""

from __future__ import annotations

from html import escape

HEIGHT_PX = 720


def framed(page: str, caption: str) -> str:
    """The page in a frame without an origin, from which no script can reach the notebook."""
    # The page's links to its own sections would otherwise lead to the notebook's address.
    page = page.replace("<head>", '<head><base href="about:srcdoc">', 1)
    return (
        f'<div style="height: {HEIGHT_PX}px; resize: vertical; overflow: hidden">'
        '<iframe title="commreplay report" sandbox="allow-scripts"'
        f' style="width: 100%; height: 100%; border: 0" srcdoc="{escape(page)}"></iframe></div>'
        # All that is left where a viewer removes frames.
        f"<code>{escape(caption)}</code>"
    )
