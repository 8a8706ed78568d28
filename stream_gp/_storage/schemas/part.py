"""A kind of stored part: its schema, and the migrations that lead up to it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Generic, TypeAlias, TypeVar

import msgspec

from stream_gp._storage.schemas.archive import DamagedError, FormatError, pack, unpack, version_of

Tree: TypeAlias = dict[str, Any]
Schema = TypeVar("Schema")


class Part(Generic[Schema]):
    """Writes the newest version of a schema, and reads every version.

    Versions count from 1. Migration n takes the plain data of version n and returns that of
    version n + 1, without changing its argument. So to change a schema, append a migration.
    """

    def __init__(
        self, name: str, schema: type[Schema], *migrations: Callable[[Tree], Tree]
    ) -> None:
        self.name = name
        self.version = len(migrations) + 1
        self._schema = schema
        self._migrations = migrations

    def dump(self, value: Schema) -> bytes:
        return pack(value, self.version)

    def load(self, data: bytes) -> Schema:
        """Raises NewerError or DamagedError."""
        tree = unpack(data, self.version)
        with self.checking():
            for migrate in self._migrations[version_of(data) - 1 :]:
                tree = migrate(tree)
            return msgspec.convert(tree, self._schema)

    @contextmanager
    def checking(self) -> Iterator[None]:
        """Report as damage whatever goes wrong while an object is built from stored values."""
        try:
            yield
        except FormatError:
            raise
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else error
            raise DamagedError(f"the data is damaged, or holds no {self.name}: {cause}") from error
