"""The ranges of settings that several agents have."""

from typing import Annotated

from pydantic import Field

from scanpose.sites.surface import HEADROOM

Fps = Annotated[float, Field(ge=1, le=240)]
EyeHeight = Annotated[float, Field(ge=0.1, le=HEADROOM)]
MountHeight = Annotated[float, Field(ge=0.1, le=12)]
WalkingSpeed = Annotated[float, Field(ge=0.1, le=3)]
DrivingSpeed = Annotated[float, Field(ge=0.05, le=8)]
Share = Annotated[float, Field(ge=0, le=1)]
Strength = Annotated[float, Field(ge=0, le=4)]
"""0 is none, and 1 is what is usual."""
