"""The way out of a halt: keep all that can be kept, and say what could not."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from stream_gp._apps.kafka.backups import Backups
from stream_gp._apps.kafka.client import default_partition
from stream_gp._apps.kafka.draining import drain
from stream_gp._apps.kafka.salvage import Salvage, Say
from stream_gp._apps.kafka.session import Session
from stream_gp._base.keys import key_name
from stream_gp._base.settings import ModelSettings


def recover(session: Session, say: Say, settings: ModelSettings, backups: Backups) -> None:
    """Rewrite every partition's state so that workers accept it. It is safe to run again.

    `settings` serve where the stored ones are damaged.
    Raises NewerError, with nothing changed, if any of the state is from a newer release.
    """
    with _rewriting(session, say, settings) as salvages:
        moved = any(each.stored_count not in (None, len(salvages)) for each in salvages)
        _gather_keys(salvages, moved, backups)


def reset_all(session: Session, say: Say, backups: Backups) -> None:
    """Save every model to a file, and then keep only the place in the input."""
    with _rewriting(session, say, ModelSettings()) as salvages:
        for salvage in salvages:
            for key in salvage.models:
                backups.save(key, salvage.retire(key))
            salvage.models, salvage.settings = {}, {}


@contextmanager
def _rewriting(session: Session, say: Say, settings: ModelSettings) -> Iterator[list[Salvage]]:
    """Gives what each partition holds, and stores it as the block leaves it."""
    topics, count = session.topics, session.topics.input.partitions
    if running := len(session.cluster.members(topics.group)):
        raise ValueError(
            f"the group {topics.group} has {running} running worker(s), so nothing was changed: "
            "stop them first. One that was killed counts until its --session-timeout has passed"
        )
    if topics.state.partitions < count:
        session.cluster.grow(topics.state.name, count)
    with ExitStack() as stack:
        salvages = []
        for number in range(count):
            writer = stack.enter_context(closing(session.fence(number)))
            if served := drain(session, writer, number, settings):
                say(f"partition {number}: served a backlog of {served} records")
            salvages.append(Salvage(session, writer, number, say, settings))
        yield salvages
        for salvage in salvages:
            salvage.write(count)
            salvage.say(f"resumes at offset {salvage.offset}, models: {len(salvage.models)}")


def _gather_keys(salvages: list[Salvage], repartitioned: bool, backups: Backups) -> None:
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
                backups.save(key, copy.retire(key))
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
