"""The base of every JSON file that rlnli stores."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from rlnli.errors import InputError
from rlnli.support.checksums import sealed, unsealed
from rlnli.support.files import read_object
from rlnli.support.outputs import json_bytes, write_bytes

Raw = dict[str, Any]
Upgrade = Callable[[Raw, Path], Raw]  # It also gets the folder in which the file lies.


def unchanged(raw: Raw, folder: Path) -> Raw:
    """The upgrade to a version that has the keys of the one before."""
    return raw


def check_version(version: object, newest: int, path: Path) -> int:
    if type(version) is not int or version < 1:
        raise InputError(f"{path} has no format version: it is damaged, or rlnli did not write it.")
    if version > newest:
        raise InputError(
            f"{path} has format version {version}, and this release reads up to {newest}. "
            "Upgrade rlnli."
        )
    return version


class Part(BaseModel):
    """A record, or an object inside one."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, protected_namespaces=(), ser_json_inf_nan="constants"
    )


class Record(Part):
    """A stored file. Its fields are those of the newest version, to which reading upgrades it."""

    FILE: ClassVar[str]
    VERSION: ClassVar[int | None] = 1  # None for a file that has no ``format_version``.
    UPGRADES: ClassVar[Mapping[int, Upgrade]] = {}  # By the version that each makes.
    SEALED_SINCE: ClassVar[int | None] = None  # From this version on, it holds its own checksum.

    _stored_version: int | None = None

    @property
    def stored_version(self) -> int:
        """The version that it had on disk."""
        return self._stored_version or self.VERSION or 1

    @classmethod
    def upgraded(cls, raw: Raw, version: int, folder: Path) -> Raw:
        for newer in range(version + 1, (cls.VERSION or 1) + 1):
            raw = cls.UPGRADES[newer](raw, folder)
        return raw

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls.parse(read_object(folder / cls.FILE), folder / cls.FILE)

    @classmethod
    def parse(cls, raw: Raw, path: Path) -> Self:
        """Check and upgrade what was read from ``path``."""
        version = check_version(raw.get("format_version"), cls.VERSION, path) if cls.VERSION else 1
        if cls.SEALED_SINCE:
            raw = unsealed(raw, path, required=version >= cls.SEALED_SINCE)
        raw = {key: value for key, value in raw.items() if key != "format_version"}
        try:
            record = cls.model_validate(cls.upgraded(raw, version, path.parent))
        except InputError:
            raise
        except ValidationError as error:
            raise InputError(f"{path} is damaged: {first_fault(error)}.") from error
        except KeyError as error:
            raise InputError(f"{path} is damaged: it lacks {error}.") from error
        except (IndexError, TypeError, ValueError, AttributeError, RecursionError) as error:
            raise InputError(f"{path} is damaged: {error}.") from error  # An upgrade met it.
        record._stored_version = version
        return record

    def content(self) -> bytes:
        """Return the file, in the newest version."""
        raw = self.model_dump(mode="json", by_alias=True)
        if self.VERSION:
            raw = {"format_version": self.VERSION} | raw
        return json_bytes(sealed(raw) if self.SEALED_SINCE else raw)

    def write(self, folder: Path) -> None:
        write_bytes(folder / self.FILE, self.content())


def first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    key = ".".join(map(str, fault["loc"]))
    if fault["type"] == "missing":
        return f"it lacks '{key}'"
    return f"{key}: {fault['msg']}" if key else fault["msg"]
