"""The calibration that lies in the folder of a model or an export."""

import logging
from pathlib import Path
from typing import ClassVar

from pydantic import Field, PositiveFloat

from rlnli.errors import InputError
from rlnli.metrics.calibration import Calibration, Checking
from rlnli.saved.checksums import CHECKSUMS, recorded_checksums
from rlnli.saved.model_folder import CALIBRATION
from rlnli.saved.records import Record, unchanged
from rlnli.support.checksums import file_checksum, missing
from rlnli.support.wording import command

logger = logging.getLogger(__name__)


class CalibrationRecord(Record):
    """Format 2 has the keys of 1.

    It holds only beside the checksums that list it with its weights, and its temperature is also in
    a transformer's saved head.
    """

    FILE = CALIBRATION
    VERSION = 2
    UPGRADES: ClassVar = {2: unchanged}

    temperature: PositiveFloat = Field(allow_inf_nan=False)
    threshold: float | None = Field(ge=0, le=1)
    abstain_below: float | None = Field(ge=0, le=1)
    checking: Checking | None = None


def read_calibration(folder: Path) -> Calibration:
    path, recorded = folder / CALIBRATION, recorded_checksums(folder, required=False)
    if not path.exists():
        if CALIBRATION in recorded:
            raise missing(folder, CALIBRATION)
        return Calibration()
    record = CalibrationRecord.read(folder)
    is_bound = record.stored_version > 1 or recorded
    if is_bound and recorded.get(CALIBRATION) != file_checksum(path):
        raise InputError(
            f"{path} is damaged, or was fitted to other weights: {CHECKSUMS} does not list it with "
            "these. A calibration cannot be copied or edited. Undo that, and run "
            f"{command('calibrate')}."
        )
    return Calibration(**dict(record))


def store_calibration(folder: Path, calibration: Calibration) -> None:
    """Write it into a folder that is still to be sealed. ``recalibrate`` changes a saved model."""
    if calibration == Calibration():
        (folder / CALIBRATION).unlink(missing_ok=True)
    else:
        CalibrationRecord(**dict(calibration)).write(folder)


def describe_calibration(calibration: Calibration) -> str:
    values = calibration.model_dump(exclude_defaults=True, exclude={"checking"})
    parts = [f"{name} {value:.4g}" for name, value in values.items()]
    return ", ".join([*parts, "a fit for checking claims"] if calibration.checking else parts)


def warn_of_ousted(calibration: Calibration, folder: Path) -> None:
    if calibration != Calibration():
        logger.warning(
            f"{folder} has new weights, so the calibration that was fitted to the old ones "
            f"({describe_calibration(calibration)}) is dropped. Run {command('calibrate')} again."
        )
