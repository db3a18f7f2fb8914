"""HTML and SVG as trees. Names come from users, and text in a tree cannot become markup."""

from xml.etree.ElementTree import Element

from streams.cli.messages import printable


def tag(name: str, /, *children: Element | str, **attributes: object) -> Element:
    """It holds either one text or elements. In an attribute's name, `_` stands for `-`, and a last one is dropped."""
    element = Element(name, {key.rstrip("_").replace("_", "-"): str(value) for key, value in attributes.items()})
    for child in children:
        if isinstance(child, str):
            element.text = printable(child)
        else:
            element.append(child)
    return element
