"""What makes a frame less than perfect."""

from pydantic.dataclasses import dataclass

from scanpose.runtime.settings import Settings
from scanpose.simulation.agents.limits import Strength


@dataclass(frozen=True)
class Conditions(Settings):
    """The strengths, from 0 to 4, of what degrades a frame. 1 is usual for a phone or a public building.

    Args:
        motion_blur: The exposure, in 60ths of a second.
        rolling_shutter: The time from the first row to the last, in 30ths of a second.
        defocus: The deviation of a Gaussian blur, in pixels.
        antialiasing: The further colour samples that a pixel takes each way.
        exposure: Brightness drifts by about 20% at 1.
        white_balance: Colour drifts by about 6% at 1.
        local_light: Patches of the site get about 15% more or less light at 1.
        noise: The deviation of sensor noise, in steps of 4 grey levels.
        compression: JPEG quality falls from 90, in steps of 25.
        backdrop: Clutter takes the place of black where the scan has no surface.
        people: Passers-by for each 35 m².
        occluders: Moving trolleys for each 70 m².
        added: New objects for each 60 m².
        removed: The share of movable objects that are gone, in steps of 10%.
        moved: The share of movable objects that stand elsewhere, in steps of 15%.
        rehung: The share of pictures that are swapped or taken down, in steps of 20%.
    """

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
