"""Name what went wrong in each run: its step, the evidence, and a remedy in the run's own setting names."""

import argparse
import textwrap

from ..analysis.diagnosis.doctor import diagnose, has_learning_curves
from ..analysis.diagnosis.findings import Finding
from ..base.numbers import counted
from .reading import read_logs
from .terminal import add_plugin_argument, log_path, print_json, progress_bar

MOST_NAMED = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=log_path, metavar="PATH", help="a folder or file of logs")
    add_plugin_argument(parser)
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")


def run(arguments: argparse.Namespace) -> None:
    runs = read_logs(arguments.paths, arguments.plugins, None)
    with progress_bar("Diagnosing", " runs") as progress:
        found = [(each, diagnose(each)) for each in progress.over(runs)]
    unknown = [each.name for each in runs if not has_learning_curves(each)]
    if arguments.json:
        entries = [_entry(finding) for _, findings in found for finding in findings]
        print_json({"findings": entries, "without_learning_curves": unknown})
        return
    troubled = [(each, findings) for each, findings in found if findings]
    for each, findings in troubled:
        print(each.name, *map(_text, findings), "", sep="\n")
    if unknown:
        more = f" and {len(unknown) - MOST_NAMED:,} more" * (len(unknown) > MOST_NAMED)
        named = ", ".join(unknown[:MOST_NAMED]) + more
        print(f"Learning was not judged, for lack of known loss or entropy curves: {named}")
    count = sum(len(findings) for _, findings in troubled)
    print(f"{counted(count, 'finding')} in {len(troubled):,} of {counted(len(runs), 'run')}")


def _text(finding: Finding) -> str:
    at_step = "" if finding.step is None else f", at step {finding.step:,.0f}"
    lines = (f"Evidence: {finding.evidence}", f"Remedy:   {finding.remedy}")
    wrapped = (textwrap.fill(line, 100, initial_indent=" " * 4, subsequent_indent=" " * 14) for line in lines)
    return "\n".join([f"  {finding.title}{at_step}", *wrapped])


def _entry(finding: Finding) -> dict[str, object]:
    step = finding.step
    return {
        "run": finding.run.name,
        "run_id": finding.run.id,
        "name": finding.name,
        "step": int(step) if step is not None and step.is_integer() else step,
        "step_unit": finding.step_unit,
        "evidence": finding.evidence,
        "tags": finding.tags,
        "remedy": finding.remedy,
        "changes": dict(finding.changes),
    }
