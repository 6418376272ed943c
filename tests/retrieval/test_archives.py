import errno
import gzip
import io
import random
import shutil
import stat
import tarfile
import tracemalloc
import warnings
import zipfile

import pytest

from retrieval.archives import extract
from retrieval.errors import InputError

FILES = {"cats/1.jpg": b"one" * 400, "dogs/1.jpg": random.Random(0).randbytes(3000), "写真/кот é.jpg": b"three"}


def zipped(members, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive, warnings.catch_warnings(action="ignore"):
        for name, content in members:
            archive.writestr(name, content)
    return file.getvalue()


def tarred(members):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w") as archive:
        for name, content in members:
            info = name if isinstance(name, tarfile.TarInfo) else tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return file.getvalue()


def gzipped(members):
    return gzip.compress(tarred(members), mtime=0)


def tar_entry(name, kind, target=""):
    info = tarfile.TarInfo(name)
    info.type, info.linkname = kind, target
    return info, b""


def zipped_with_raw_name(name):
    return zipped([("?" * len(name), b"x")]).replace(b"?" * len(name), name)


every_kind = pytest.mark.parametrize("pack", [zipped, tarred, gzipped])


@pytest.fixture
def unpack(tmp_path):
    def run(data, **limits):
        (tmp_path / "upload").write_bytes(data)
        out = tmp_path / "out"
        try:
            skipped = extract(tmp_path / "upload", out, **limits)
        except InputError as error:
            assert "upload" in str(error)
            assert [path.name for path in tmp_path.iterdir()] == ["upload"]
            raise
        found = {path.relative_to(out).as_posix(): path.read_bytes() for path in out.rglob("*") if not path.is_dir()}
        shutil.rmtree(out)
        return found, skipped

    return run


@every_kind
def test_files_come_out_whole_at_the_very_limits(unpack, pack):
    assert unpack(pack(FILES.items()), max_files=3, max_bytes=4205) == (FILES, {})


@every_kind
@pytest.mark.parametrize(("limit", "cause"), [({"max_files": 2}, "2 files"), ({"max_bytes": 4204}, "MB")])
def test_limits(unpack, pack, limit, cause):
    with pytest.raises(InputError, match=f"limit of .*{cause}"):
        unpack(pack(FILES.items()), **limit)


def test_folder_entries_and_windows_paths(unpack):
    members = [("photos\\", b""), ("photos/empty/", b""), ("photos\\cats\\1.jpg", b"x"), ("./2.jpg", b"y")]
    assert unpack(zipped(members), max_files=2) == ({"photos/cats/1.jpg": b"x", "2.jpg": b"y"}, {})
    assert unpack(tarred([tar_entry(".", tarfile.DIRTYPE), ("./1.jpg", b"x")])) == ({"1.jpg": b"x"}, {})


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("写真/кот é.jpg", "utf-8"),
        ("Bäume/Größe.jpg", "cp850"),
        ("Фото/собака.jpg", "cp866"),
        ("新しいフォルダー/ソファ.jpg", "cp932"),  # the second byte of ソ is a backslash
        ("新建文件夹/风景.jpg", "gbk"),
        ("사진/고양이.jpg", "cp949"),
    ],
)
def test_names_in_an_unstated_encoding(unpack, name, encoding):
    assert unpack(zipped_with_raw_name(name.encode(encoding))) == ({name: b"x"}, {})


@every_kind
@pytest.mark.parametrize("name", ["../out.jpg", "a/../../out.jpg", "..\\out.jpg", "C:\\out.jpg", "{folder}/out.jpg"])
def test_paths_that_leave_are_refused(unpack, pack, name, tmp_path):
    with pytest.raises(InputError, match="leads outside"):
        unpack(pack([("fine.jpg", b"x"), (name.format(folder=tmp_path), b"x")]))


def test_links_and_devices_are_never_made(unpack):
    kinds = {"soft": tarfile.SYMTYPE, "hard": tarfile.LNKTYPE, "pipe": tarfile.FIFOTYPE, "device": tarfile.CHRTYPE}
    members = [tar_entry(name, kind, "..") for name, kind in kinds.items()]
    link, special = "a link in the archive", "a special file in the archive"
    assert unpack(tarred([*members, ("soft/1.jpg", b"x")])) == (
        {"soft/1.jpg": b"x"},
        {"soft": link, "hard": link, "pipe": special, "device": special},
    )
    info = zipfile.ZipInfo("soft")
    info.external_attr = (stat.S_IFLNK | 0o777) << 16
    assert unpack(zipped([(info, b"..")])) == ({}, {"soft": link})


@every_kind
@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["a/1.jpg", "a/1.jpg"], "'a/1.jpg' twice"),
        (["a/1.jpg", "a\\1.jpg"], "'a/1.jpg' twice"),
        (["a", "a/b/1.jpg"], "clashes"),
        (["a/1.jpg", "a"], "clashes"),
        (["a/" * 60 + "1.jpg"], "nested deeper"),
        (["a" * 300], "too long"),
    ],
)
def test_names_that_cannot_be_written(unpack, pack, names, cause):
    with pytest.raises(InputError, match=cause):
        unpack(pack([(name, b"x") for name in names]))


def test_encrypted_unusual_and_foreign_files(unpack):
    encrypted = bytearray(zipped([("1.jpg", b"x")]))
    encrypted[encrypted.index(b"PK\1\2") + 8] |= 1
    cases = {"password": encrypted, "Deflate": zipped(FILES.items(), zipfile.ZIP_BZIP2), "not a zip": b"Rar!\x1a\7"}
    for cause, data in cases.items():
        with pytest.raises(InputError, match=cause):
            unpack(data)


@every_kind
@pytest.mark.parametrize("length", [300, 1024, 2048, 2100, 3000])
def test_truncated_archives_are_refused(unpack, pack, length):
    with pytest.raises(InputError, match="damaged"):
        unpack(pack(FILES.items())[:length])


def test_a_damaged_tar_header_does_not_pass_for_the_end(unpack):
    with pytest.raises(InputError, match="damaged"):
        unpack(tarred(FILES.items()).replace(b"dogs/", b"d0gs/"))


@pytest.mark.parametrize("pack", [zipped, gzipped])
def test_any_flipped_bit_gives_the_right_files_or_a_clear_error(unpack, pack):
    rng = random.Random(1)
    files = {"a/1.jpg": b"one" * 50, "é/2.jpg": b"two", "3.jpg": b"three"}
    refused = 0
    for position in range(len(data := pack(files.items()))):
        damaged = bytearray(data)
        damaged[position] ^= 1 << rng.randrange(8)
        try:
            found, skipped = unpack(damaged)
        except InputError:
            refused += 1
        else:
            assert len(found) + len(skipped) == 3 and found.items() <= files.items()
    assert refused > len(data) / 3


def test_oversized_listings_are_refused_in_little_memory(unpack):
    huge_name = tarfile.TarInfo("name")
    huge_name.type, huge_name.size = tarfile.GNUTYPE_LONGNAME, 10**9
    many = zipped((str(number), b"") for number in range(10_000))
    for data in (many, gzip.compress(huge_name.tobuf(tarfile.GNU_FORMAT) + bytes(10**7))):
        tracemalloc.start()
        with pytest.raises(InputError, match="limit of 100 files"):
            unpack(data, max_files=100)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 2 * 10**6


def test_a_full_disk_leaves_nothing(unpack, monkeypatch):
    data = zipped(FILES.items())

    def full(source, target):
        target.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(shutil, "copyfileobj", full)
    with pytest.raises(InputError, match="no space left"):
        unpack(data)


def test_destination_may_be_empty_but_is_never_overwritten(tmp_path):
    archive, out = tmp_path / "a.zip", tmp_path / "out"
    out.mkdir()
    archive.write_bytes(zipped([("1.jpg", b"first")]))
    extract(archive, out)
    archive.write_bytes(zipped([("1.jpg", b"second")]))
    with pytest.raises(InputError, match="not empty"):
        extract(archive, out)
    assert (out / "1.jpg").read_bytes() == b"first"
