"""What must be true of a page in a browser, at any width."""

_CUT_OR_OFF_SCREEN = """() => {
  const whole = `h1, .verdict *, .figures *, .steps :is(p, code), figcaption, .source, .card h3,
    .text td, .status`;
  return [...document.querySelectorAll(whole)]
    .filter((one) => one.checkVisibility() && getComputedStyle(one).display !== "inline")
    .filter((one) =>
      one.scrollWidth > one.clientWidth + 1 ||
      one.scrollHeight > one.clientHeight + 3 ||
      one.getBoundingClientRect().right > innerWidth)
    .map((one) => one.outerHTML.slice(0, 200));
}"""


def assert_fits_every_screen(page):
    """No name, figure, strength or status is cut, overprinted or off the screen."""
    for width in (390, 900, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(_CUT_OR_OFF_SCREEN) == [], width
        assert page.evaluate("document.documentElement.scrollWidth") <= width
