import pytest

from probe_assets import ProbeError
from probe_assets.datasets.formats.documents import read_xml
from tests.datasets.building import BOX, PICTURE, build, codes, read

UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-32")


def read_names(folder, content):
    return read(build(folder, {"a.png": PICTURE, "a.txt": BOX, "classes.txt": content}))


@pytest.mark.parametrize("encoding", UNICODE)
@pytest.mark.parametrize("name", ["M3×10", "№1", "™", "螺栓", "болт", "écrou"])
def test_unicode_is_read_without_remark(tmp_path, name, encoding):
    dataset = read_names(tmp_path, f"{name}\r\nvis".encode(encoding))
    assert (dataset.names, codes(dataset)) == ({0: name, 1: "vis"}, [])


@pytest.mark.parametrize("name", ["écrou", "écrous", "Größe", "90°"])
def test_windows_1252_is_read_and_named(tmp_path, name, caplog):
    assert read_names(tmp_path, f"{name}\nvis\n".encode("cp1252")).names == {0: name, 1: "vis"}
    assert "classes.txt: is not UTF-8, and is read as Windows-1252" in caplog.text


@pytest.mark.parametrize(("name", "encoding"), [("螺栓", "GBK"), ("болт", "windows-1251")])
def test_xml_is_read_as_it_declares(tmp_path, name, encoding):
    text = f'<?xml version="1.0" encoding="{encoding}"?><name>{name}</name>'
    assert read_xml(build(tmp_path, {"a.xml": text.encode(encoding)}) / "a.xml", 999).text == name


def test_xml_that_is_not_as_it_declares_is_refused(tmp_path):
    with pytest.raises(ProbeError, match="encoding"):
        read_xml(build(tmp_path, {"a.xml": "<a>écrou</a>".encode("cp1252")}) / "a.xml", 999)


@pytest.mark.parametrize(
    "content", [b"\x81\x8d", b"a\x00\x00\x00b", b"\x01\x02", "car".encode("utf-16-le")]
)
def test_other_bytes_are_refused(tmp_path, content):
    with pytest.raises(ProbeError, match="Save it as UTF-8"):
        read_names(tmp_path, content)


def test_a_name_that_lost_letters_is_named(tmp_path):
    assert codes(read_names(tmp_path, "\ufffdcrou\nvis")) == ["encoding"]
