import stat
import zipfile

import pytest
import twins
from exports import save_obj, write

from scanpose.formats.names import inner_path
from scanpose.formats.scans import archives, read_scan
from scanpose.runtime.errors import ScanposeError

WALL = twins.painted(0, (0, 0, 0), (1, 0, 0), (0, 0, 1))


def zipped(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in files.items():
            archive.writestr(name, contents)
    return path


@pytest.fixture
def files(tmp_path):
    return {
        file.name: file.read_bytes() for file in save_obj(WALL, tmp_path / "pak" / "a.obj").parent.iterdir()
    }


@pytest.mark.parametrize("folder", ["", "My scan/", "export\\mesh\\"])
def test_a_matterpak_gives_its_mesh_as_a_zip_or_a_folder(tmp_path, files, folder):
    files |= {
        "cloud.xyz": "never read",
        "colorplan_000.jpg": "never read",
        "__MACOSX/._a.obj": "x",
        "._a.obj": "x",
    }
    archive = zipped(tmp_path / "scan.ZIP", {folder + name: data for name, data in files.items()})
    for name, data in files.items():
        write(tmp_path / "folder" / folder.replace("\\", "/") / name, data)
    for given in (archive, tmp_path / "folder"):
        assert read_scan(given).mesh.textures == WALL.textures


def test_textures_may_lie_beside_the_meshs_folder(tmp_path, files):
    library = files["a.mtl"].replace(b"0.jpg", "../maps/façade.jpg".encode())
    layout = {"mesh/a.obj": files["a.obj"], "mesh/a.mtl": library, "maps/faXXade.jpg": files["0.jpg"]}
    archive = zipped(tmp_path / "a.zip", layout)
    # As macOS writes it: UTF-8 without the flag.
    archive.write_bytes(archive.read_bytes().replace(b"faXXade", "façade".encode()))
    assert read_scan(archive).mesh.textures == WALL.textures


def test_names_that_are_not_utf8_are_refused_with_a_remedy(tmp_path, files):
    archive = zipped(tmp_path / "a.zip", files | {"faXade.txt": "x"})
    archive.write_bytes(archive.read_bytes().replace(b"faXade", "façade".encode("cp437")))
    with pytest.raises(ScanposeError, match=r"not UTF-8\. Unpack it"):
        read_scan(archive)


@pytest.mark.parametrize(
    "name", ["../escaped.txt", "a/../../escaped.txt", "..\\escaped.txt", "{}/escaped.txt"]
)
def test_an_archive_cannot_write_outside_itself(tmp_path, files, name, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with pytest.raises(ScanposeError, match="outside itself"):
        read_scan(zipped(tmp_path / "a.zip", files | {name.format(tmp_path): "x"}))
    assert not list(tmp_path.rglob("escaped.txt"))


def test_links_lead_out_of_neither_an_archive_nor_a_folder(tmp_path, files):
    link = zipfile.ZipInfo("0.jpg")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    files = {"a.obj": files["a.obj"], "a.mtl": files["a.mtl"], link: str(tmp_path / "pak" / "0.jpg")}
    with pytest.raises(ScanposeError, match=r"texture '0\.jpg' cannot be read"):
        read_scan(zipped(tmp_path / "a.zip", files))
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / "a.obj").symlink_to(tmp_path / "pak" / "a.obj")
    with pytest.raises(ScanposeError, match="leads out"):
        read_scan(tmp_path / "other")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"0.jpg": None}, r"scan\.zip.a\.obj needs the texture '0\.jpg'"),
        ({"b.obj": "v 0 0 0"}, r"scan\.zip.b\.obj has no triangles"),
        ({"a.obj": None}, "holds no scan"),
        ({"a.obj": None, "a.fbx": "Kaydara"}, "FBX.*Export"),
    ],
)
def test_what_an_archive_lacks_is_named(tmp_path, files, change, message):
    with pytest.raises(ScanposeError, match=message):
        read_scan(
            zipped(tmp_path / "scan.zip", {name: data for name, data in (files | change).items() if data})
        )


def test_archives_past_the_limits_or_cut_off_are_refused(tmp_path, files, monkeypatch):
    with pytest.raises(ScanposeError, match="unpacks to 250,"):
        read_scan(zipped(tmp_path / "a.zip", files | {"padding": bytes(250_000_000)}))
    archive = zipped(tmp_path / "a.zip", files)
    with pytest.raises(ScanposeError, match="cut off"):
        read_scan(write(tmp_path / "cut.zip", archive.read_bytes()[:-100]))
    monkeypatch.setattr(archives, "MOST_FILES", 2)
    with pytest.raises(ScanposeError, match="over 2 files"):
        read_scan(archive)


@pytest.mark.parametrize("name", ["C:/x", "./C:/x", "a/C:x", "..\\x", "/x"])
def test_no_name_leads_out_of_its_folder_on_any_system(name):
    assert inner_path(name) is None
