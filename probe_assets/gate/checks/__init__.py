"""The gate's checks, cheapest first. Each has a tolerance and a limit of the same name."""

from probe_assets.gate.checks import clean, everyday, fixed, metamorphic, search, spurious

CHECKS = {
    "clean": clean.CHECK,
    "spurious": spurious.CHECK,
    "metamorphic": metamorphic.CHECK,
    "everyday": everyday.CHECK,
    "fixed": fixed.CHECK,
    "search": search.CHECK,
}
