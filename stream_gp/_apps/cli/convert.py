"""`stream-gp convert`."""

import sys

from stream_gp._apps.cli.inputs import Inputs, MergeScans, with_inputs


@with_inputs
def convert(inputs: Inputs, merge_scans: MergeScans = 1) -> None:
    """Write the files' bags and labels as messages, in JSON Lines on standard output."""
    for _, value in inputs.for_merging(merge_scans).records(progress=not sys.stdout.isatty()):
        sys.stdout.buffer.write(value + b"\n")
        sys.stdout.buffer.flush()  # the input may be live
