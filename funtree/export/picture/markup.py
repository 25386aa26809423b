"""SVG elements. They carry no ids or style sheets, so that any number can share a page."""

from collections.abc import Sequence
from html import escape

from funtree.export.picture.typeset import Font


def element(tag: str, *content: str, **attributes: str | float) -> str:
    """An element around markup. In an attribute's name, `_` stands for `-`.

    >>> element("rect", x=1.04, stroke_width=2, class_="a")
    '<rect x="1" stroke-width="2" class="a"/>'
    """
    pairs = "".join(
        f' {name.strip("_").replace("_", "-")}="{value if isinstance(value, str) else px(value)}"'
        for name, value in attributes.items()
    )
    return f"<{tag}{pairs}>{''.join(content)}</{tag}>" if content else f"<{tag}{pairs}/>"


def px(length: float) -> str:
    """A length to a tenth of a pixel."""
    return f"{length:.1f}".removesuffix(".0")


def rect(x: float, y: float, width: float, height: float, **style: str | float) -> str:
    return element("rect", x=x, y=y, width=width, height=height, **style)


def text(lines: Sequence[str], x: float, top: float, font: Font, **style: str | float) -> str:
    """Lines of printable text, from `top` down."""
    if font.bold:
        style["font_weight"] = "bold"
    baseline = top + font.leading / 2 + 0.35 * font.size
    return "".join(
        element(
            "text",
            escape(line, quote=False),
            x=x,
            y=baseline + row * font.leading,
            font_size=font.size,
            **style,
        )
        for row, line in enumerate(lines)
    )


def title(lines: Sequence[str]) -> str:
    """A tooltip of printable lines."""
    return element("title", escape("\n".join(lines), quote=False))
