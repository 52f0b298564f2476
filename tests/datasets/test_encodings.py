import pytest

from probe_assets import ProbeError
from probe_assets.core.text_files import read_text
from probe_assets.datasets.formats.xml_files import read_xml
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
def test_windows_1252_is_read_and_named(tmp_path, name):
    dataset = read_names(tmp_path, f"{name}\nvis\n".encode("cp1252"))
    assert (dataset.names, codes(dataset)) == ({0: name, 1: "vis"}, ["encoding"])
    assert "Windows-1252" in dataset.problems[0].cause


@pytest.mark.parametrize("order", ["LE", "BE"])
@pytest.mark.parametrize("name", ["M3×10", "螺栓", "болт", "écrou"])
def test_utf_16_without_its_mark_is_read_and_named(tmp_path, name, order):
    dataset = read_names(tmp_path, f"{name}\r\nvis".encode(f"utf-16-{order}"))
    assert (dataset.names, codes(dataset)) == ({0: name, 1: "vis"}, ["encoding"])
    assert f"UTF-16 {order}" in dataset.problems[0].cause


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_plain_letters_in_utf_16_are_no_guess(tmp_path, encoding):
    dataset = read_names(tmp_path, "car\nbus".encode(encoding))
    assert (dataset.names, codes(dataset)) == ({0: "car", 1: "bus"}, [])


@pytest.mark.parametrize(
    ("name", "declared", "saved"),
    [
        ("螺栓", "GBK", "gbk"),
        ("螺栓", "GBK", "utf-8"),
        ("болт", "windows-1251", "cp1251"),
        ("écrou", "ISO-8859-1", "utf-8"),
        ("écrou", "UTF-8", "cp1252"),
        ("écrou", "no-such-thing", "cp1252"),
    ],
)
def test_a_declared_encoding_is_the_second_choice(tmp_path, name, declared, saved):
    text = f'<?xml version="1.0" encoding="{declared}"?><name>{name}</name>'
    assert read_xml(build(tmp_path, {"a.xml": text.encode(saved)}) / "a.xml", 999).text == name


def test_outside_a_dataset_the_guess_is_logged(tmp_path, caplog):
    assert read_text(build(tmp_path, {"s.yaml": b"# caf\xe9"}) / "s.yaml", 99) == "# café"
    assert "s.yaml: is not UTF-8" in caplog.text


@pytest.mark.parametrize("content", [b"\x81\x8d", b"a\x00\x00\x00b", b"\x01\x02"])
def test_other_bytes_are_refused(tmp_path, content):
    with pytest.raises(ProbeError, match="Save it as UTF-8"):
        read_names(tmp_path, content)


def test_a_name_that_lost_letters_is_named(tmp_path):
    assert codes(read_names(tmp_path, "\ufffdcrou\nvis")) == ["encoding"]
