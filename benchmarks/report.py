"""Timing and tables, for all the benchmarks."""

import argparse
import time
from pathlib import Path


def show(columns, rows):
    """Print `{row name: cells}` as a Markdown table."""
    lines = [["", *columns], ["---"] * (1 + len(columns))]
    lines += [[name, *cells] for name, cells in rows.items()]
    print(*(f"| {' | '.join(map(str, line))} |" for line in lines), "", sep="\n", flush=True)


def seconds(run, *arguments):
    """Processor time, which other programs on the machine disturb less than wall time."""
    start = time.process_time()
    run(*arguments)
    return time.process_time() - start


def run_sections(description, *runs):
    """Run the sections that the command line names, or else all, on a folder of public data."""
    sections = {run.__name__: run for run in runs}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the public files in docs/files.md")
    parser.add_argument("sections", nargs="*", help=", ".join(sections))
    arguments = parser.parse_args()
    for name in arguments.sections or sections:
        sections[name](arguments.data)
