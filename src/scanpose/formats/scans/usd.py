"""USD and USDZ, as phones' scanning apps export them. Pixar's library parses and composes the layers."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from scanpose.formats.files import parsing
from scanpose.formats.scans import usd_probe
from scanpose.formats.scans.archives import open_archive
from scanpose.formats.scans.assets import Assets
from scanpose.formats.scans.polygons import srgb, triangle_soup, triangulate
from scanpose.formats.scans.scan import Scan
from scanpose.geometry import Array, Mesh
from scanpose.runtime.extras import require_extra

LAYER_SUFFIXES = (".usdc", ".usda", ".usd")
_BINARY = b"PXR-USDC"
_PROBE_SECONDS, _PROBE_BYTES_A_SECOND = 30, 1_000_000
_CUBE_CORNERS = np.indices((2, 2, 2)).reshape(3, -1).T - 0.5
_CUBE_FACES = np.array([0, 1, 3, 2, 4, 6, 7, 5, 0, 4, 5, 1, 2, 3, 7, 6, 0, 2, 6, 4, 1, 5, 7, 3])


def read_usdz(assets: Assets) -> Scan:
    """Read a zip whose first layer is the scene. It is unpacked within the same limits as any other zip."""
    with open_archive(assets.scan) as archive:
        layers = [name for name in archive.names if name.suffix.lower() in LAYER_SUFFIXES]
        if not layers:
            raise assets.damaged("it holds no USD scene")
        with archive.unpacked(archive.names) as root:
            inner = Assets(root / layers[0], root)
            scan = read_usd(inner)
            inner.check_textures()
    return replace(scan, path=assets.scan)


def read_usd(assets: Assets) -> Scan:
    require_extra("usd", "pxr", f"Reading {assets.scan}")
    from pxr import Tf

    with parsing(assets.scan, "USD"):
        try:
            return _read_stage(assets)
        except Tf.ErrorException as error:
            raise ValueError(str(error).strip().splitlines()[0].split(" : ")[-1]) from error


def _read_stage(assets: Assets) -> Scan:
    from pxr import Usd, UsdGeom

    stage = Usd.Stage.Open(_contained_layer(assets))
    mesh = assets.assemble(
        (part, matrices)
        for prim, matrices in _placements(stage.GetPseudoRoot(), np.eye(4)[None], assets)
        for part in _parts(prim, assets, len(matrices))
    )
    metres = UsdGeom.GetStageMetersPerUnit(stage) if UsdGeom.StageHasAuthoredMetersPerUnit(stage) else None
    up = str(UsdGeom.GetStageUpAxis(stage)).lower()
    return Scan(assets.scan, mesh, up if up in ("x", "y", "z") else None, metres, expects_lights=True)


def _contained_layer(assets: Assets) -> Any:
    """The root layer, once all that it refers to is known to lie in the scan's folder."""
    from pxr import Sdf

    layers, pending = {}, [assets.scan.resolve()]
    while pending:
        if (path := pending.pop()) in layers:
            continue
        if not _is_safe_to_open(path) or (layer := Sdf.Layer.FindOrOpen(str(path))) is None:
            raise assets.damaged(f"{path.name} is no whole USD layer")
        layers[path] = layer
        for name in filter(None, layer.GetCompositionAssetDependencies()):
            stated = Path(os.path.normpath(path.parent / name))
            if stated.suffix.lower() not in LAYER_SUFFIXES or assets.find(name, path.parent) != stated:
                raise assets.missing("layer", name)
            pending.append(stated)
    return next(iter(layers.values()))


def _is_safe_to_open(layer: Path) -> bool:
    """USD's library crashes or hangs on some damaged binary layers, so another process tries them first."""
    with layer.open("rb") as file:
        if file.read(len(_BINARY)) != _BINARY:
            return True
    timeout = _PROBE_SECONDS + layer.stat().st_size / _PROBE_BYTES_A_SECOND
    # A crash leaves a report in the temporary folder.
    with tempfile.TemporaryDirectory(prefix="scanpose-") as scratch:
        command = [sys.executable, "-P", usd_probe.__file__, str(layer)]
        environment = os.environ | {"TMPDIR": scratch, "PYTHONPATH": os.pathsep.join(sys.path)}
        try:
            subprocess.run(command, env=environment, capture_output=True, timeout=timeout, check=True)
        except subprocess.SubprocessError:
            return False
    return True


def _placements(prim: Any, scan_from_parent: Array, assets: Assets) -> Iterator[tuple[Any, Array]]:
    """Each visible mesh or cube, with the (N, 4, 4) transforms of its copies."""
    from pxr import Usd, UsdGeom

    time, shown = Usd.TimeCode.Default(), UsdGeom.Imageable(prim)
    if shown and shown.GetVisibilityAttr().Get() == "invisible":
        return
    if shown and shown.GetPurposeAttr().Get() in ("guide", "proxy"):
        return
    matrices = scan_from_parent
    if placed := UsdGeom.Xformable(prim):
        matrices = matrices @ np.array(placed.GetLocalTransformation(time)).T
    if prim.IsA(UsdGeom.Mesh) or prim.IsA(UsdGeom.Cube):
        yield prim, matrices
    if instancer := UsdGeom.PointInstancer(prim):
        local = instancer.ComputeInstanceTransformsAtTime(time, time, instancer.ExcludeProtoXform)
        assets.limit_triangles(len(local) * len(matrices))
        kinds = np.array(instancer.GetProtoIndicesAttr().Get())
        for kind, path in enumerate(instancer.GetPrototypesRel().GetTargets()):
            copies = matrices[:, None] @ np.array(local).reshape(-1, 4, 4).mT[kinds == kind]
            yield from _placements(prim.GetStage().GetPrimAtPath(path), copies.reshape(-1, 4, 4), assets)
    else:
        for child in prim.GetFilteredChildren(Usd.TraverseInstanceProxies()):
            yield from _placements(child, matrices, assets)


def _parts(prim: Any, assets: Assets, copies: int) -> Iterator[Mesh]:
    """Yield a mesh for each of a prim's materials."""
    from pxr import UsdGeom, UsdShade

    if cube := UsdGeom.Cube(prim):
        points = _CUBE_CORNERS * _numbers(cube.GetSizeAttr().Get()).item()
        ids, sizes = _CUBE_FACES, np.full(6, 4)
    else:
        points = _numbers(prim.GetAttribute("points").Get()).reshape(-1, 3)
        ids = _numbers(prim.GetAttribute("faceVertexIndices").Get(), int).ravel()
        sizes = _numbers(prim.GetAttribute("faceVertexCounts").Get(), int).ravel()
    if not len(sizes) or not copies:
        return
    if sizes.sum() != len(ids) or sizes.min() < 3 or ids.min() < 0:
        raise ValueError("a face is incomplete")
    corners, polygons = triangulate(points, ids, sizes)
    rows = {"faceVarying": corners, "vertex": ids[corners], "varying": ids[corners]}
    rows |= {"uniform": polygons[:, None].repeat(3, axis=1), "constant": 0 * corners}

    def primvar(name: str, faces: Array) -> Array | None:
        found = UsdGeom.PrimvarsAPI(prim).FindPrimvarWithInheritance(name)
        values = found.ComputeFlattened() if found else None
        return _numbers(values)[rows[found.GetInterpolation()][faces]] if values else None

    subsets = UsdShade.MaterialBindingAPI(prim).GetMaterialBindSubsets()
    owners = np.zeros(len(sizes), int)
    for number, subset in enumerate(subsets, 1):
        owners[_numbers(subset.GetIndicesAttr().Get(), int)] = number
    for number, bound in enumerate([prim, *(subset.GetPrim() for subset in subsets)]):
        if not len(faces := np.flatnonzero(owners[polygons] == number)):
            continue
        look, triangles = _PreviewSurface(bound), points[ids[corners[faces]]]
        uvs = primvar(look.primvar, faces) if look.file else None
        if uvs is not None:
            texture = assets.texture_file(look.file, look.folder)
            part = triangle_soup(triangles, uvs=look.moved(uvs[..., :2]) * (1, -1) + (0, 1), texture=texture)
        else:
            colours = primvar(look.primvar or "displayColor", faces) if look.colour is None else look.colour
            part = triangle_soup(triangles, srgb(np.ones(3) if colours is None else colours[..., :3]))
        yield assets.cut_out(part, look.opacity, 0.5, copies) if look.transparent else part


class _PreviewSurface:
    """What a UsdPreviewSurface says about colour."""

    def __init__(self, prim: Any) -> None:
        from pxr import Sdf, UsdShade

        self.file = self.primvar = ""
        self.folder: Path | None = None
        self.colour: Array | None = None
        self.opacity, self.transparent = 1.0, False
        self._uv_transform: Any = None
        material = UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial()[0]
        if not material or not (surface := material.ComputeSurfaceSource()[0]):
            return
        if (opacity := _value(surface, "opacity")) is not None:
            self.opacity = _numbers(opacity).item()
        self.transparent = self.opacity < 1 or bool(_source_shader(surface, "opacity"))
        node = _source_shader(surface, "diffuseColor") or _source_shader(surface, "emissiveColor")
        if not node and (colour := _value(surface, "diffuseColor")) is not None:
            self.colour = _numbers(colour)
        if node and (file := _value(node, "file")):
            if not isinstance(file, Sdf.AssetPath):
                raise ValueError("a texture's file is no asset")
            self.primvar = "st"
            self.folder = Path(file.resolvedPath).parent if file.resolvedPath else None
            self.file = Path(file.resolvedPath).name if file.resolvedPath else file.path
            node = _source_shader(node, "st")
        if node and node.GetShaderId() == "UsdTransform2d":
            self._uv_transform, node = node, _source_shader(node, "in")
        if node:
            self.primvar = str(_value(node, "varname") or self.primvar)

    def moved(self, uvs: Array) -> Array:
        if not self._uv_transform:
            return uvs
        turn = np.radians(_numbers(_value(self._uv_transform, "rotation") or 0).item())
        rotation = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
        scale = _numbers(_value(self._uv_transform, "scale") or (1, 1))
        shift = _numbers(_value(self._uv_transform, "translation") or (0, 0))
        return np.asarray((uvs * scale) @ rotation + shift)


def _numbers(value: Any, dtype: type = float) -> Array:
    """An attribute's value as an array, which is empty for None. A layer may declare any type for it."""
    array = np.array(() if value is None else value)
    if array.dtype.kind not in "biuf":
        raise ValueError("an attribute holds something else than numbers")
    return array.astype(dtype)


def _origin(shader: Any, name: str) -> Any:
    """The attribute that an input's value comes from, through any connections."""
    found = shader.GetInput(name)
    return next(iter(found.GetValueProducingAttributes()), None) if found else None


def _value(shader: Any, name: str) -> Any:
    return origin.Get() if (origin := _origin(shader, name)) else None


def _source_shader(shader: Any, name: str) -> Any:
    from pxr import UsdShade

    origin = _origin(shader, name)
    return UsdShade.Shader(origin.GetPrim()) if origin and origin.GetName().startswith("outputs:") else None
