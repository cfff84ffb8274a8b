import pytest
import trimesh
from buildings import house, shell

from scanpose.geometry import Mesh
from scanpose.runtime.errors import ScanposeError
from scanpose.workflows.init import info, init


def save(mesh, path):
    trimesh.Trimesh(mesh.vertices, mesh.faces, vertex_colors=mesh.colours, process=False).export(path)
    return path


def test_init_then_info_without_the_mesh(tmp_path):
    mesh = house()
    site = init(save(mesh, tmp_path / "house.ply"), tmp_path / "site")
    assert all(site.plan_path(floor).is_file() for floor in (0, 1))
    (site.path / "model" / "mesh.npz").unlink()
    assert info(site.path).summary() == {
        "triangles": len(mesh.faces),
        "floors": 2,
        "rooms": 2,
        "exhibits": 0,
        "walkable_m2": pytest.approx(len(site.walkable.points) * site.walkable.cell**2, abs=0.02),
    }


def test_a_scan_with_no_floor_is_named_and_leaves_nothing(tmp_path):
    scan = save(Mesh.join(shell(0, 5, 0, 5)), tmp_path / "walls.ply")
    with pytest.raises(ScanposeError, match=r"walls\.ply: No floor"):
        init(scan, tmp_path / "site", up="z", units="m")
    assert list(tmp_path.iterdir()) == [scan]


def test_a_folder_with_other_files_is_refused(tmp_path):
    scan = save(house(), tmp_path / "house.ply")
    with pytest.raises(ScanposeError, match="already holds something else"):
        init(scan, tmp_path)
    assert list(tmp_path.iterdir()) == [scan]
