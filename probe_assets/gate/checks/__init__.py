"""The gate's checks, a file each. Each has a tolerance of the same name in the settings."""

from probe_assets.gate.checks import clean, everyday, fixed, metamorphic, search, spurious

CHECKS = {
    "clean": clean.CHECK,
    "spurious": spurious.CHECK,
    "search": search.CHECK,
    "everyday": everyday.CHECK,
    "metamorphic": metamorphic.CHECK,
    "fixed": fixed.CHECK,
}
