"""What `doctor` found, and how it is printed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

Grade = Literal["ok", "skip", "warn", "fail"]


@dataclass(frozen=True)
class Finding:
    status: Grade
    subject: str  # such as a topic
    check: str  # such as rate
    text: str
    remedy: str = ""


def finding_lines(findings: Sequence[Finding]) -> Iterator[str]:
    width = max(len(finding.check) for finding in findings)
    for subject in dict.fromkeys(finding.subject for finding in findings):
        yield subject
        for finding in (finding for finding in findings if finding.subject == subject):
            status = finding.status.upper() if finding.status == "fail" else finding.status
            yield f"  {status:<4}  {finding.check:<{width}}  {finding.text}"
            if finding.remedy:
                yield f"{'':<{width + 10}}-> {finding.remedy}"
    statuses = [finding.status for finding in findings]
    yield f"\nFailures: {statuses.count('fail')}. Warnings: {statuses.count('warn')}."
