"""The ways in which an object that is right can come to be wrong."""

from probe_assets.core.verdicts import Verdict

ROUTES = FADE, SHIFT, CONFUSE = range(3)
ROUTE_TO = {
    Verdict.MISSED: FADE,
    Verdict.MISLOCALIZED: SHIFT,
    Verdict.AMBIGUOUS: CONFUSE,
    Verdict.MISCLASSIFIED: CONFUSE,
}
