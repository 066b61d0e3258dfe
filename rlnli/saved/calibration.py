"""The calibration that lies in the folder of a model or an export."""

import logging
from pathlib import Path

from pydantic import ValidationError

from rlnli.errors import InputError
from rlnli.metrics.calibration import Calibration
from rlnli.saved.model_folder import CALIBRATION
from rlnli.support.checksums import CHECKSUMS, file_checksum, recorded_checksums
from rlnli.support.files import read_versioned
from rlnli.support.outputs import write_json

logger = logging.getLogger(__name__)

# Format 2 has the keys of 1. It holds only beside the checksums that list it with its weights, and
# its temperature is also in a transformer's saved head.
FORMAT_VERSION = 2


def read_calibration(folder: Path) -> Calibration:
    path, recorded = folder / CALIBRATION, recorded_checksums(folder, required=False)
    if not path.exists():
        if CALIBRATION in recorded:
            raise InputError(f"{folder} is damaged: {path} is missing.")
        return Calibration()
    record = read_versioned(path, FORMAT_VERSION)
    is_bound = record.pop("format_version") > 1 or recorded
    if is_bound and recorded.get(CALIBRATION) != file_checksum(path):
        raise InputError(
            f"{path} is damaged, or was fitted to other weights: {CHECKSUMS} does not list it with "
            "these. A calibration cannot be copied or edited. Undo that, and run 'rlnli calibrate'."
        )
    try:
        return Calibration.model_validate(record)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"{path}: {fault['loc'][0]}: {fault['msg']}.") from error


def store_calibration(folder: Path, calibration: Calibration) -> None:
    """Write it into a folder that is still to be sealed. ``recalibrate`` changes a saved model."""
    if calibration == Calibration():
        (folder / CALIBRATION).unlink(missing_ok=True)
    else:
        record = {"format_version": FORMAT_VERSION, **calibration.model_dump()}
        write_json(folder / CALIBRATION, record)


def describe_calibration(calibration: Calibration) -> str:
    values = calibration.model_dump(exclude_defaults=True)
    return ", ".join(f"{name} {value:.4g}" for name, value in values.items())


def warn_of_ousted(calibration: Calibration, folder: Path) -> None:
    if calibration != Calibration():
        logger.warning(
            f"{folder} has new weights, so the calibration that was fitted to the old ones "
            f"({describe_calibration(calibration)}) is dropped. Run 'rlnli calibrate' again."
        )
