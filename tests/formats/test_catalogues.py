import datetime

import pytest
import twins
import xlsxwriter
from exports import write

from scanpose.formats.catalogues import read_catalogue
from scanpose.runtime.errors import ScanposeError

CLEAN = 'Title,Author,Acquired,Image\n"Pietà, detail",Tura,1901-05-04,001.jpg\nGiove,Dossi,,sub/B.jpg\n'


@pytest.fixture
def read(tmp_path):
    for name in ("001.jpg", "sub/B.jpg"):
        write(tmp_path / "images" / name, twins.mural(0, 1, 1))
    return lambda contents: read_catalogue(write(tmp_path / "works.csv", contents))


def test_a_clean_catalogue(read):
    first, second = read(CLEAN)
    assert (first.title, first.picture.name) == ("Pietà, detail", "001.jpg")
    assert (first.fields, second.fields) == (
        {"author": "Tura", "acquired": "1901-05-04"},
        {"author": "Dossi"},
    )


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeffOur works;;;\r\n;;;\r\nTITLE; author ;Acquired;IMAGE\r\n"
        "Pietà, detail;Tura;1901-05-04;001.JPG\r\n;;;\r\nGiove;Dossi;;sub\\b.jpg\r\n",
        "Image\tTitolo\tAuthor\tAcquired\n"
        "1\tPietà, detail\tTura\t1901-05-04\nC:\\photos\\sub\\B.jpg\tGiove\tDossi\t\n",
    ],
    ids=["semicolons", "tabs"],
)
def test_a_catalogue_as_spreadsheets_save_it_reads_the_same(read, saved):
    assert read(saved) == read(CLEAN)


def test_a_workbook_reads_the_same(read, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "works.xlsx", {"default_date_format": "dd/mm/yy"}) as book:
        book.add_worksheet("Notes").write(0, 0, "Ask the registrar")
        sheet = book.add_worksheet()
        sheet.merge_range("A1:D1", "Our works")
        sheet.write_row(2, 0, ["Title", "Author", "Acquired", "Image"])
        sheet.write_row(3, 0, ["Pietà, detail", "Tura", datetime.date(1901, 5, 4), 1])
        sheet.write_row(5, 0, ["Giove", "Dossi", None, "sub/B.jpg"])
    assert read_catalogue(tmp_path / "works.xlsx") == read(CLEAN)


def test_a_missing_picture_is_named_and_none_is_read_from_outside(read, tmp_path):
    outside = write(tmp_path.parent / "outside.jpg", twins.mural(1, 1, 1))
    *_, entry = read(f"{CLEAN}Lost,,,{outside}\n")
    assert entry.picture is None and "line 4" in entry.problem and "outside.jpg" in entry.problem


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("a,b\n1,2\n", "no column of titles"),
        ("Title,Image\nA,none.jpg\n", "`pictures`"),
        (CLEAN.encode("cp1252"), "CSV UTF-8"),
        (b"PK\x03\x04cut", "damaged"),
        (b"\xd0\xcf\x11\xe0", "old"),
    ],
)
def test_what_is_no_catalogue_is_refused(read, contents, message):
    with pytest.raises(ScanposeError, match=message):
        read(contents)
