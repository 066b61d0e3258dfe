"""How much a file may unpack to. A small file must not be able to take much time or memory."""

from typing import NamedTuple

from rlnli.errors import InputError


class Limit(NamedTuple):
    unit: str
    floor: int  # What any file may have.
    per_byte: int  # What it may have for each byte that it takes on disk, if that is more.

    def most(self, stored: int) -> int:
        return max(self.floor, self.per_byte * stored)

    def check(self, place: object, count: int, stored: int, remedy: str) -> None:
        if count > self.most(stored):
            raise InputError(
                f"{place}: {stored:,} bytes unpack to over {self.most(stored):,} {self.unit}. The "
                f"limit is {self.floor:,}, or {self.per_byte} for each byte if that is more. If "
                f"the file is sound, {remedy}."
            )


# Published corpora unpack to at most 15 times their size.
BYTES = Limit("bytes", 64_000_000, 100)
CHARACTERS_AT_ONCE = Limit("characters to be held at once", 5_000_000, 100)
# These floors are over the 1,048,576 rows that Excel may write, most of them empty.
LINES = Limit("lines or rows", 1_200_000, 2)
VALUES = Limit("values", 1_200_000, 2)
TAGS = Limit("XML tags", 100_000, 5)

MAX_LINE_CHARACTERS = 50_000_000
MAX_CELL_CHARACTERS = 10_000_000
MAX_COLUMNS = 20_000
MAX_VECTOR_WIDTH = 20_000
