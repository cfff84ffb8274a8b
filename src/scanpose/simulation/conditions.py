"""What makes a frame less than perfect."""

from dataclasses import dataclass

from scanpose.runtime.settings import Settings
from scanpose.simulation.agents.limits import Strength

_EXPOSURE_SECONDS, _READOUT_SECONDS = 1 / 60, 1 / 30


@dataclass(frozen=True)
class Conditions(Settings):
    """Strengths from 0 to 4. At 1, each is what a phone or a public building usually has."""

    motion_blur: Strength = 0
    rolling_shutter: Strength = 0
    defocus: Strength = 0
    antialiasing: Strength = 0
    exposure: Strength = 0
    white_balance: Strength = 0
    local_light: Strength = 0
    noise: Strength = 0
    compression: Strength = 0
    backdrop: Strength = 0
    people: Strength = 0
    occluders: Strength = 0
    added: Strength = 0
    removed: Strength = 0
    moved: Strength = 0
    rehung: Strength = 0

    @property
    def exposure_seconds(self) -> float:
        return self.motion_blur * _EXPOSURE_SECONDS

    @property
    def readout_seconds(self) -> float:
        return self.rolling_shutter * _READOUT_SECONDS
