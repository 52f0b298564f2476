"""The gate's result for a pull request and for a CI server."""

import re
from collections.abc import Sequence
from xml.etree import ElementTree

from probe_assets.core.errors import printable
from probe_assets.gate.records import FAILED, INCONCLUSIVE, PASSED, WARNING, WRONG, CheckOutcome
from probe_assets.gate.result import GateResult, checks_rows
from probe_assets.report.picture import PICTURE

_TAGS = {FAILED: "failure", INCONCLUSIVE: "error", WARNING: "system-err", PASSED: "system-out"}
_MARKS = {"good": "✅", "warning": "✅", "bad": "❌", "unknown": "❔"}


def junit(result: GateResult) -> str:
    """JUnit has no warnings, so one is a case that passes and writes to its error stream."""
    suite = ElementTree.Element("testsuite", name="probe gate")
    for one in result.rows:
        lines = [one.message]
        for lost in result.regressions:
            if isinstance(one, CheckOutcome) and lost.is_behind(one):
                lines += [lost.sentence, lost.replay]
        case = ElementTree.SubElement(
            suite, "testcase", classname="probe.gate", name=printable(one.name)
        )
        properties = ElementTree.SubElement(case, "properties")
        ElementTree.SubElement(properties, "property", name="status", value=one.status)
        detail = ElementTree.SubElement(case, _TAGS.get(one.status, "skipped"))
        if one.status not in (PASSED, WARNING):
            detail.set("message", printable(one.message))
        detail.text = "WARNING: " * (one.status == WARNING) + "\n".join(map(printable, lines))
    suite.set("tests", str(len(suite)))
    for count, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(count, str(len(suite.findall(f"testcase/{tag}"))))
    ElementTree.indent(suite)
    return ElementTree.tostring(suite, encoding="unicode") + "\n"


def markdown(result: GateResult, has_picture: bool) -> str:
    """Users' text goes in code spans only, where it cannot become a link or a mention."""
    others = [one for one in result.checks if one.status not in WRONG]
    held = [rule.message for rule in result.rules if rule.status not in WRONG]
    blocks = [
        f"### {_MARKS[result.finding.tone]} {result.finding.sentence}",
        f"{_code(result.candidate.name)} against {_code(result.baseline.name)}",
        _listed(result.findings()),
        f"![The worst regressions]({PICTURE})" * has_picture,
        "\n".join(
            f"- {_code(o.sentence)}<br>{_code(o.replay)}" for o in result.worst_regressions()
        ),
        _table([one for one in result.checks if one.status in WRONG]),
        f"<details><summary>{len(others) + len(held)} other checks, and the notes</summary>",
        _table(others),
        _listed([*held, *result.notes]),
        "</details>",
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _table(checks: list[CheckOutcome]) -> str:
    header, rows = checks_rows(checks)
    rows = [[status, _code(name).replace("|", r"\|"), *rest] for status, name, *rest in rows]
    lines = (header, ["---"] * len(header), *rows) if rows else ()
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _listed(lines: Sequence[str]) -> str:
    return "\n".join(f"- {_code(line)}" for line in lines)


def _code(text: str) -> str:
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {printable(text)} {fence}"
