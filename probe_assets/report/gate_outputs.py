"""The gate's result for a person, for a pull request and for a CI server."""

import re
from xml.etree import ElementTree

from probe_assets.core.errors import printable
from probe_assets.gate.checks import CHECKS
from probe_assets.gate.decision import FAILED, INCONCLUSIVE, PASSED
from probe_assets.report.gallery import Gallery
from probe_assets.report.gate_sentences import check_name, describe_check, describe_regression
from probe_assets.report.headlines import Summary, headline
from probe_assets.report.page import Section, Table, format_cell
from probe_assets.report.sections import gallery_section

_COLUMNS = {
    "status": "status",
    "baseline": "baseline",
    "candidate": "candidate",
    "loss_interval": "interval of the loss",
    "tolerance": "tolerance",
    "smallest_visible_loss": "smallest visible loss",
    "groups": "groups",
}
_JUNIT_TAGS = {FAILED: "failure", INCONCLUSIVE: "error", PASSED: "system-out"}


def checks_table(summary: Summary) -> Table:
    rows = [
        [check_name(check), check["status"].replace("_", " "), *map(check.get, [*_COLUMNS][1:])]
        for check in summary["checks"]
    ]
    return Table(["check", *_COLUMNS.values()], rows)


def checks_section(title: str, summary: Summary) -> Section:
    names = dict.fromkeys(check["check"] for check in summary["checks"])
    return Section(
        title,
        "A check fails when the whole interval of its loss lies beyond the tolerance; a loss below "
        "the smallest visible one would probably pass.",
        lines=[f"{name} is the {CHECKS[name].measure}." for name in names],
        tables=[checks_table(summary)],
    )


def gate_sections(summary: Summary, failures: Gallery, spurious: Gallery) -> list[Section]:
    waivers = [list(waiver.values()) for waiver in summary["waivers"]]
    table = Table(["id", "image", "object", "reason", "pairs left out"], waivers)
    return [
        checks_section("Checks", summary),
        *([Section("Waivers", "These are not counted.", tables=[table])] if waivers else []),
        *gallery_section("Regressions", "The old model is the baseline.", failures),
        *gallery_section("Spurious detections", "The candidate's, on clean images.", spurious),
    ]


def junit(summary: Summary) -> str:
    suite = ElementTree.Element("testsuite", name="probe gate", tests=str(len(summary["checks"])))
    for check in summary["checks"]:
        case = ElementTree.SubElement(
            suite, "testcase", classname="probe.gate", name=printable(check_name(check))
        )
        sentence = printable(describe_check(check))
        detail = ElementTree.SubElement(case, _JUNIT_TAGS.get(check["status"], "skipped"))
        if check["status"] != PASSED:
            detail.set("message", sentence)
        named = [
            printable(line)
            for one in summary["regressions"]
            if one["check"] == check["check"] and check["class"] in (None, one["class"])
            if check["fault"] is None or check["fault"] == one["fault"]
            for line in (describe_regression(one), one["replay"])
        ]
        detail.text = "\n".join([sentence, *named])
    for count, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(count, str(len(suite.findall(f"testcase/{tag}"))))
    ElementTree.indent(suite)
    return ElementTree.tostring(suite, encoding="unicode", xml_declaration=False) + "\n"


def markdown(summary: Summary) -> str:
    """Users' text goes in code spans only, where it cannot become a link or a mention."""
    table = checks_table(summary)
    rows = [
        [_code(name).replace("|", r"\|"), *map(format_cell, rest)] for name, *rest in table.rows
    ]
    models = (_code(summary[side]["name"]) for side in ("candidate", "baseline"))
    blocks = [
        f"### {headline(summary)[0]}",
        " against ".join(models),
        "\n".join(
            f"| {' | '.join(row)} |" for row in (table.header, ["---"] * len(rows[0]), *rows)
        ),
        "\n".join(
            f"- {_code(describe_regression(one))}<br>{_code(one['replay'])}"
            for one in summary["regressions"]
        ),
        *map(_code, summary["notes"]),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _code(text: str) -> str:
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {printable(text)} {fence}"
