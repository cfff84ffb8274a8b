"""Takes the light install's metadata from the full one's, so that each dependency is listed once."""

import tomllib
from pathlib import Path

from hatchling.metadata.plugin.interface import MetadataHookInterface
from packaging.requirements import Requirement


class LightMetadata(MetadataHookInterface):
    def update(self, metadata):
        full = tomllib.loads(Path(self.root, "../pyproject.toml").read_text(encoding="utf-8"))
        left_out = full["tool"]["scanpose"]["full-install-only"]
        metadata |= {key: full["project"][key] for key in metadata["dynamic"]}
        metadata["dependencies"] = [
            line for line in metadata["dependencies"] if Requirement(line).name not in left_out
        ]
