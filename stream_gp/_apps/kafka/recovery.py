"""The way out of a halt: keep all that can be kept, and say what could not."""

from collections import defaultdict
from contextlib import ExitStack, closing

from stream_gp._apps.kafka.client import default_partition
from stream_gp._apps.kafka.salvage import Salvage, Say
from stream_gp._apps.kafka.session import Session
from stream_gp._base.keys import key_name
from stream_gp._base.settings import ModelSettings


def recover(session: Session, say: Say, settings: ModelSettings | None) -> None:
    """Rewrite every partition's state so that workers accept it. It is safe to run again.

    `settings` serve where the stored ones are damaged. None drops every model.
    Raises NewerError, with nothing changed, if any of the state is from a newer release.
    """
    count = session.topics.input.partitions
    if session.topics.state.partitions < count:
        session.cluster.grow(session.topics.state.name, count)
    with ExitStack() as stack:
        salvages = []
        for number in range(count):
            writer = stack.enter_context(closing(session.fence(number)))
            salvages.append(Salvage(session, writer, number, say, settings))
        _gather_keys(salvages, any(each.stored_count not in (None, count) for each in salvages))
        for salvage in salvages:
            salvage.write(count)
            salvage.say(f"resumes at offset {salvage.offset}, models: {len(salvage.models)}")


def _gather_keys(salvages: list[Salvage], repartitioned: bool) -> None:
    """Leave each key one model, the best taught, on the partition where its records go."""
    holders = defaultdict[bytes, list[Salvage]](list)
    for salvage in salvages:
        for key in salvage.models:
            holders[key].append(salvage)
    spare = []
    for key, copies in holders.items():
        usual = salvages[default_partition(key, len(salvages))]
        best = max(copies, key=lambda copy: (copy.models[key].labels, copy is usual))
        # A key that is elsewhere for no other reason has a producer that hashes in its own way.
        home = usual if repartitioned or usual in copies else best
        name, labels = repr(key_name(key)), best.models[key].labels
        for copy in copies:
            if copy is not best:
                copy.say(
                    f"the model {name} has two copies: this one, with {copy.models[key].labels} "
                    f"labels, gives way to partition {best.number}'s, with {labels}"
                )
        if home is not best:
            home.models[key], home.settings = best.models[key], best.settings
            best.say(f"the model {name} moves to partition {home.number}")
        spare += [(copy, key) for copy in copies if copy is not home]
    # Store the copies first, under a count that no worker accepts, so that a crash loses no model.
    for salvage in salvages if spare else ():
        salvage.write(partitions=0)
    for copy, key in spare:
        del copy.models[key]
