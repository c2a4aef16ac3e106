"""Where the results of `hil calibrate` go. Each place is checked before the head moves."""

from pathlib import Path

import numpy as np

from hil.head.calibration import Calibration, GyroValues, NeckZero, load_calibration
from hil.rig.calibrated import calibration_of
from hil.rig.schema import Rig
from hil.rig_files import BUILT_IN
from hil_calib import GyroCalibration, HeadAlignment
from hil_drivers.sensors.gyro.driver import GyroSettings
from hil_drivers.sensors.settings import require_sensor
from hil_tools.destinations import require_writable


def default_path(rig: Rig, ending: str) -> Path:
    return Path(f"{rig.name.replace('/', '-')}.{ending}")


class Destination:
    """A calibration file, of which one command replaces one part."""

    def __init__(self, rig: Rig, out: Path | None) -> None:
        self._rig = rig
        is_built_in = rig.calibration is not None and rig.calibration.parent == BUILT_IN.resolve()
        own = None if is_built_in else rig.calibration
        self.path = out or own or default_path(rig, "calibration.json")
        require_writable(self.path)
        self._kept = Calibration(on_mock=rig.is_mock)
        if self.path.is_file():
            found = load_calibration(self.path)
            if rig.is_mock and not found.on_mock:
                raise ValueError(f"{self.path} holds a real robot's calibration; rehearse with another --out")
            if found.on_mock == rig.is_mock:
                self._kept = found

    @property
    def advice(self) -> str:
        if self.path.resolve() == self._rig.calibration:
            return f"Saved {self.path}, which the rig applies from now on."
        return f'Saved {self.path}. To apply it, write calibration = "{self.path.resolve()}" at the top of a rig file.'

    def rig_with_zero(self) -> Rig:
        """A zero that was just saved here is newer than the rig's own."""
        return self._rig.model_copy(update={"calibration": self.path}) if self._kept.neck else self._rig

    def save_zero(self, result: HeadAlignment, *, is_pan_stated: bool) -> NeckZero:
        """A pan that was neither measured nor stated gets no offset."""
        known = [j for j, name in enumerate(result.names) if is_pan_stated or name not in result.unmeasured]
        zero = NeckZero.model_validate(
            {
                "joints": [result.names[j] for j in known],
                "offsets_rad": result.offsets_rad[known].tolist(),
                "offsets_std_rad": result.offsets_std_rad[known].tolist(),
                "heading_rad": result.heading_rad,
                "heading_std_rad": result.heading_std_rad,
            }
        )
        self._kept.model_copy(update={"neck": zero}).save(self.path)
        return zero

    def save_gyro(self, result: GyroCalibration) -> GyroValues:
        values = GyroValues.model_validate(
            {
                "null_mv": result.null.tolist(),
                "mv_per_deg_s": np.radians(result.scale_per_rad_s).tolist(),
                "axes": result.axes.tolist(),
            }
        )
        gyros = self._kept.gyros | {require_sensor(self._rig.sensors, GyroSettings).name: values}
        zero = calibration_of(self.rig_with_zero()).neck
        self._kept.model_copy(update={"gyros": gyros, "neck": zero}).save(self.path)
        return values
