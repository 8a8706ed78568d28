"""`stream-gp model`: the models that a group keeps in Kafka."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stream_gp._apps.cli.options import with_settings
from stream_gp._apps.kafka.settings import GroupSettings, KafkaSettings
from stream_gp._base.keys import key_named
from stream_gp._base.settings import ModelSettings, variable

if TYPE_CHECKING:
    from stream_gp._apps.kafka.backups import Backups

app = typer.Typer(no_args_is_help=True, help="Export, seed, reset or recover served models.")

File = Annotated[
    Path, typer.Argument(metavar="FILE", help="From evaluate --save, or stream_gp.save.")
]
Key = Annotated[str, typer.Option(help="The record key that names the model.")]
Number = Annotated[
    int | None, typer.Option("--partition", min=0, help="Its partition, if not the usual one.")
]
Wait = Annotated[float, typer.Option(min=0, help="Seconds to wait for a worker to do it.")]
BackupDir = Annotated[
    Path,
    typer.Option(
        envvar=variable("backup_dir"), help="Where a model is saved before it is dropped."
    ),
]
_BACKUP_DIR = Path("replaced-models")


@app.command()
@with_settings
def export(
    file: File,
    kafka: KafkaSettings,
    group: GroupSettings,
    key: Key = "default",
    number: Number = None,
) -> None:
    """Save a key's model, as of the last commit, to a file that stream_gp.load opens."""
    from stream_gp._apps.kafka import models, session
    from stream_gp._storage.model_files import MODEL

    MODEL.check(file)
    with session.connect(kafka, group.group, create=False) as opened:
        MODEL.write(file, models.export(opened, key_named(key), number))
    print(f"Exported {key!r} to {file}.")


@app.command()
@with_settings
def seed(
    file: File,
    kafka: KafkaSettings,
    group: GroupSettings,
    key: Key = "default",
    number: Number = None,
    wait: Wait = 10,
    backup_dir: BackupDir = _BACKUP_DIR,
) -> None:
    """Replace a key's model by a saved one, after the records that the key has had so far."""
    from stream_gp._apps.kafka import models, session
    from stream_gp._bags.geometry.bags import positional
    from stream_gp._bags.learner import Learner
    from stream_gp._storage.model_files import ModelFile

    model = ModelFile.read(file)
    names = () if model.tracked else tuple(Learner.restore(model.parts).features)
    with session.connect(kafka, group.group) as opened:
        backups = _backups(backup_dir, kafka)
        done = models.seed(opened, key_named(key), number, model.dumps(), wait, backups)
    print(f"Seeded {key!r}." if done else _queued(kafka.topic, wait))
    if names != positional(len(names)):
        print(f"Messages must give each point's coordinates in the order {list(names)}.")


@app.command()
@with_settings
def reset(
    kafka: KafkaSettings,
    group: GroupSettings,
    key: Annotated[str | None, typer.Option(help="The record key that names the model.")] = None,
    every: Annotated[bool, typer.Option("--all", help="Drop every model of the group.")] = False,
    number: Number = None,
    wait: Wait = 10,
    backup_dir: BackupDir = _BACKUP_DIR,
) -> None:
    """Drop a key's model, with its totals and the bags that await labels."""
    from stream_gp._apps.kafka import models, recovery, session

    if every == (key is not None):
        raise ValueError("give either --key or --all")
    with session.connect(kafka, group.group, create=False) as opened:
        backups = _backups(backup_dir, kafka)
        if key is None:
            recovery.reset_all(opened, print, backups)
        else:
            done = models.reset(opened, key_named(key), number, wait, backups)
            print(f"Reset {key!r}." if done else _queued(kafka.topic, wait))


@app.command()
@with_settings
def recover(
    kafka: KafkaSettings,
    group: GroupSettings,
    model: ModelSettings,
    backup_dir: BackupDir = _BACKUP_DIR,
) -> None:
    """After a worker has halted, keep all that can be kept and say what could not.

    The model's settings are used only to replay a partition whose stored settings are damaged.
    """
    from stream_gp._apps.kafka import recovery, session

    with session.connect(kafka, group.group, create=False) as opened:
        recovery.recover(opened, print, model, _backups(backup_dir, kafka))


def _backups(folder: Path, kafka: KafkaSettings) -> "Backups":
    from stream_gp._apps.kafka.backups import Backups

    return Backups(folder, kafka.topic, lambda text: print(text, file=sys.stderr))


def _queued(topic: str, wait: float) -> str:
    return f"Queued on {topic}: no worker reached it in {wait:g} s. It takes effect when one does."
