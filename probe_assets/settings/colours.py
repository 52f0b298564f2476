"""The colours that a patch is allowed."""

from typing import Annotated, Any

from PIL import ImageColor
from pydantic import AfterValidator, BeforeValidator

ANY_COLOUR = "any"
_GREYS = ("grey", "gray")
_FORMS = 'write any, grey, or a list of CSS names and quoted codes, such as [brown, "#b7410e"]'


def rgb_of(colour: str) -> list[tuple[int, ...]]:
    """A patch shifts colours, and a grey one may shift them either way."""
    if colour.lower() in _GREYS:
        return [(255, 255, 255), (0, 0, 0)]
    return [ImageColor.getrgb(colour)[:3]]


def _listed(value: Any) -> Any:
    if not value:  # In YAML, an unquoted # starts a comment.
        raise ValueError(f"no colour is named: {_FORMS}")
    return [value] if isinstance(value, str) else value


def _known(colours: tuple[str, ...]) -> tuple[str, ...]:
    for colour in () if colours == (ANY_COLOUR,) else colours:
        try:
            rgb_of(colour)
        except ValueError:
            raise ValueError(f"`{colour}` is not a colour: {_FORMS}") from None
    return colours


Colours = Annotated[tuple[str, ...], BeforeValidator(_listed), AfterValidator(_known)]
