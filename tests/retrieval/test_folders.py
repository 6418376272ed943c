import os
import sys

import pytest

from retrieval.errors import InputError
from retrieval.folders import list_files

JPEG_START = b"\xff\xd8\xff\xe0"
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="other systems cannot make such entries")


def fill(folder, *paths, content=JPEG_START):
    for path in paths:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
    return folder


def test_paths_are_relative_sorted_and_distinct(tmp_path):
    paths = ["a.b/1.jpg", "a/1.jpg", "a/1.png", "a/deep/er/2.JPEG", "b/1.jpg", "top.jpg", "猫 and кот/é.jpg"]
    assert list_files(fill(tmp_path, *reversed(paths))) == (paths, {})


def test_clutter_is_ignored_silently(tmp_path):
    clutter = [".DS_Store", "a/._1.jpg", ".git/x.jpg", "__MACOSX/a/1.jpg", "a/Thumbs.db", "Desktop.ini", "@eaDir/t.jpg"]
    assert list_files(fill(tmp_path / ".hidden-root", "a/1.jpg", *clutter)) == (["a/1.jpg"], {})


def test_first_bytes_decide_for_unusual_endings(tmp_path):
    fill(tmp_path, "misnamed.mp4", "misnamed.txt", "bare")
    fill(tmp_path, "film.mp4", content=b"\0\0\0\x18ftypisom\0\0\0\0")
    fill(tmp_path, "notes.txt", "README", "for-the-loader.jpg", content=b"some words")
    files, skipped = list_files(tmp_path)
    assert files == ["bare", "for-the-loader.jpg", "misnamed.mp4", "misnamed.txt"]
    assert skipped == dict.fromkeys(["README", "film.mp4", "notes.txt"], "not an image in a supported format")


def test_loops_add_nothing(tmp_path):
    root = fill(tmp_path, "photos/a/1.jpg", "neighbour/private.jpg") / "photos"
    for link, target in {"a/here": ".", "a/up": "..", "a/out": "../..", "parent": ".."}.items():
        (root / link).symlink_to(target)
    assert list_files(root) == (["a/1.jpg"], {})


def test_a_folder_reached_twice_is_listed_by_its_real_place(tmp_path):
    fill(tmp_path, "z/deep/1.jpg")
    (tmp_path / "a").symlink_to("z/deep")
    (tmp_path / "b").symlink_to("z")
    assert list_files(tmp_path) == (["z/deep/1.jpg"], {})


def test_links_elsewhere_are_followed(tmp_path):
    root = fill(tmp_path, "photos/1.jpg", "disk/cats/2.jpg", "disk/3.jpg") / "photos"
    for link, target in {"cats": "../disk/cats", "more-cats": "../disk/cats", "4.jpg": "../disk/3.jpg"}.items():
        (root / link).symlink_to(target)
    (tmp_path / "disk/cats/back").symlink_to(root)
    (tmp_path / "shortcut").symlink_to(root)
    assert list_files(root) == list_files(tmp_path / "shortcut") == (["1.jpg", "4.jpg", "cats/2.jpg"], {})


@linux_only
def test_entries_that_cannot_be_read_are_named(tmp_path):
    fill(tmp_path, "1.jpg", os.fsdecode(b"caf\xe9.jpg"), os.fsdecode(b"\xff/2.jpg"))
    (tmp_path / "gone.jpg").symlink_to("nowhere")
    (tmp_path / "itself.jpg").symlink_to("itself.jpg")
    os.mkfifo(tmp_path / "pipe.jpg")
    assert list_files(tmp_path) == (
        ["1.jpg"],
        {
            "caf\\xe9.jpg": "its name is not valid UTF-8; rename it",
            "\\xff": "its name is not valid UTF-8; rename it",
            "gone.jpg": "broken link",
            "itself.jpg": "broken link",
            "pipe.jpg": "not a regular file",
        },
    )


def test_an_unreadable_subfolder_is_named(tmp_path, monkeypatch):
    fill(tmp_path, "1.jpg", "locked/2.jpg")
    scandir = os.scandir

    def refusing(path):  # file modes would not stop the superuser, who often runs CI
        if path.name == "locked":
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    assert list_files(tmp_path) == (["1.jpg"], {"locked": "unreadable folder (Permission denied)"})


@pytest.mark.parametrize(("name", "cause"), [("missing", "no such"), ("1.jpg", "not a directory")])
def test_a_missing_folder_is_an_error(tmp_path, name, cause):
    with pytest.raises(InputError, match=f"{name}: {cause}"):
        list_files(fill(tmp_path, "1.jpg") / name)
