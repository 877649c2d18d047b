#!/usr/bin/python3
"""Usage: count_tests.py JUNIT_FILE RUNNER_STATUS...

Prints the total of several test runners, and fails if any of them did.
"""

import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def outcome(case: ElementTree.Element) -> str:
    tags = {child.tag for child in case}
    if tags & {"failure", "error"}:
        return "failed"
    return "skipped" if "skipped" in tags else "passed"


def count(report: Path, status: int) -> Counter[str]:
    counts: Counter[str] = Counter()
    if report.exists():
        counts.update(outcome(case) for case in ElementTree.parse(report).iter("testcase"))
    # A runner can fail outside any test: it may not start, or find a leak at exit.
    if status != 0:
        counts["failed"] = max(counts["failed"], 1)
    return counts


def main() -> int:
    total: Counter[str] = Counter()
    for report, status in zip(sys.argv[1::2], sys.argv[2::2], strict=True):
        total += count(Path(report), int(status))
    print(f"{total['passed']} passed, {total['failed']} failed, {total['skipped']} skipped")
    return 1 if total["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
