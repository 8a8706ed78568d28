"""`stream-gp produce`."""

import itertools
import sys
from typing import Annotated

import typer

from stream_gp._apps.cli.inputs import Inputs, MergeScans, with_inputs
from stream_gp._apps.cli.options import with_settings
from stream_gp._apps.kafka.settings import KafkaSettings
from stream_gp._base.keys import key_named


@with_inputs
@with_settings
def produce(
    inputs: Inputs,
    kafka: KafkaSettings,
    key: Annotated[
        str | None, typer.Option(help="The model's name, for records that give none.")
    ] = None,
    rate: Annotated[
        float | None, typer.Option(help="The most records to send a second.", min=0.001)
    ] = None,
    merge_scans: MergeScans = 1,
) -> None:
    """Send files to a topic."""
    from stream_gp._apps.kafka import feeding

    fallback = key_named(key) if key else None
    inputs = inputs.for_merging(merge_scans)
    records = ((own or fallback, value) for own, value in inputs.records())
    first = list(itertools.islice(records, 1))  # an unreadable file must not create a topic
    count = feeding.produce(kafka, itertools.chain(first, records), rate)
    print(f"Sent {count:,} records to {kafka.topic}.", file=sys.stderr)
