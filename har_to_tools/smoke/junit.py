"""The checks as JUnit XML, for a CI server."""

import re
from collections import Counter
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from har_to_tools.smoke.run import Check

_ELEMENTS = {"dead": "failure", "drifted": "failure", "skipped": "skipped", "planned": "skipped"}
_NOT_IN_XML = re.compile("[^\t\n\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def to_junit(title: str, checks: list[Check]) -> bytes:
    counts = Counter(_ELEMENTS.get(check.state) for check in checks)
    root = Element("testsuites")
    totals = {"tests": len(checks), "failures": counts["failure"], "errors": 0, "skipped": counts["skipped"]}
    suite = _add(root, "testsuite", name=title, time=f"{sum(check.seconds for check in checks):.3f}", **totals)
    for check in checks:
        case = _add(suite, "testcase", classname=check.tag, name=check.name, time=f"{check.seconds:.3f}")
        if tag := _ELEMENTS.get(check.state):
            _add(case, tag, type=check.state, message=f"{check.target}: {check.detail}")
    indent(root)
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"


def _add(parent: Element, tag: str, **attributes: object) -> Element:
    return SubElement(parent, tag, {key: _NOT_IN_XML.sub("?", str(value)) for key, value in attributes.items()})
