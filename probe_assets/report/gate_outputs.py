"""The gate's result for a person, for a pull request and for a CI server."""

import re
from collections.abc import Sequence
from xml.etree import ElementTree

from probe_assets.core.errors import printable
from probe_assets.core.phrases import Summary
from probe_assets.gate.checks import CHECKS
from probe_assets.gate.outcomes import FAILED, INCONCLUSIVE, PASSED, WARNING
from probe_assets.report import gate_sentences as sentences
from probe_assets.report.page import Section, Table, format_cell
from probe_assets.report.picture import PICTURE

_COLUMNS = {
    "baseline": "baseline",
    "candidate": "candidate",
    "loss_interval": "interval of the loss",
    "tolerance": "tolerance",
    "limit": "limit",
    "images": "images",
    "groups": "groups",
}
_WRONG = (FAILED, INCONCLUSIVE, WARNING)
_JUNIT_TAGS = {
    FAILED: "failure",
    INCONCLUSIVE: "error",
    WARNING: "system-err",
    PASSED: "system-out",
}
_MARKS = {PASSED: "✅", FAILED: "❌", INCONCLUSIVE: "❔"}


def checks_table(summary: Summary) -> Table:
    """What went wrong comes first."""
    return _table(sorted(summary["checks"], key=lambda check: check["status"] not in _WRONG))


def checks_section(title: str, summary: Summary) -> Section:
    checks = [CHECKS[name] for name in dict.fromkeys(one["check"] for one in summary["checks"])]
    return Section(
        title,
        "A check fails when the interval of its loss lies beyond the tolerance, and passes when it "
        "lies below the limit. One that is unfinished was not needed for the verdict.",
        lines=[
            *(rule["message"] for rule in summary["rules"]),
            " ".join(f"{check.title}: the {check.measure}." for check in checks),
        ],
        tables=[checks_table(summary)],
    )


def junit(summary: Summary) -> str:
    suite = ElementTree.Element("testsuite", name="probe gate")
    for rule in summary["rules"]:
        _add_case(suite, f"{rule['rule']}: {rule['tested']}", rule["status"], [rule["message"]])
    for check in summary["checks"]:
        named = [
            line
            for one in summary["regressions"]
            if one["check"] == check["check"] and check["class"] in (None, one["class"])
            if check["fault"] is None or check["fault"] == one["fault"]
            for line in (sentences.describe_regression(one), one["replay"])
        ]
        lines = [sentences.describe_check(check), *named]
        _add_case(suite, sentences.check_name(check), check["status"], lines)
    suite.set("tests", str(len(suite)))
    for count, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(count, str(len(suite.findall(f"testcase/{tag}"))))
    ElementTree.indent(suite)
    return ElementTree.tostring(suite, encoding="unicode", xml_declaration=False) + "\n"


def markdown(summary: Summary, has_picture: bool) -> str:
    """Users' text goes in code spans only, where it cannot become a link or a mention."""
    wrong = [check for check in summary["checks"] if check["status"] in _WRONG]
    others = [check for check in summary["checks"] if check["status"] not in _WRONG]
    held = [rule["message"] for rule in summary["rules"] if rule["status"] not in _WRONG]
    blocks = [
        f"### {_MARKS[summary['verdict']]} {sentences.verdict_sentence(summary)}",
        " against ".join(_code(summary[side]["name"]) for side in ("candidate", "baseline")),
        _listed(sentences.findings(summary)),
        f"![The worst regressions]({PICTURE})" * has_picture,
        "\n".join(
            f"- {_code(sentences.describe_regression(one))}<br>{_code(one['replay'])}"
            for one in sentences.worst_regressions(summary)
        ),
        _markdown_table(wrong),
        f"<details><summary>{len(others) + len(held)} other checks, and the notes</summary>",
        _markdown_table(others),
        _listed([*held, *summary["notes"]]),
        "</details>",
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _table(checks: Sequence[Summary]) -> Table:
    rows = [
        [sentences.check_title(check), check["status"].replace("_", " "), *map(check.get, _COLUMNS)]
        for check in checks
    ]
    return Table(["check", "status", *_COLUMNS.values()], rows)


def _add_case(suite: ElementTree.Element, name: str, status: str, lines: Sequence[str]) -> None:
    """JUnit has no warnings, so one is a case that passes and writes to its error stream."""
    case = ElementTree.SubElement(suite, "testcase", classname="probe.gate", name=printable(name))
    properties = ElementTree.SubElement(case, "properties")
    ElementTree.SubElement(properties, "property", name="status", value=status)
    detail = ElementTree.SubElement(case, _JUNIT_TAGS.get(status, "skipped"))
    if status not in (PASSED, WARNING):
        detail.set("message", printable(lines[0]))
    detail.text = "WARNING: " * (status == WARNING) + "\n".join(map(printable, lines))


def _markdown_table(checks: Sequence[Summary]) -> str:
    table = _table(checks)
    rows = [
        [_code(name).replace("|", r"\|"), *map(format_cell, rest)] for name, *rest in table.rows
    ]
    lines = (table.header, ["---"] * len(table.header), *rows) if rows else ()
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _listed(lines: Sequence[str]) -> str:
    return "\n".join(f"- {_code(line)}" for line in lines)


def _code(text: str) -> str:
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {printable(text)} {fence}"
