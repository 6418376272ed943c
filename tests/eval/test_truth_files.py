from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eval.names import ImageNames
from eval.truth_files import parse_ground_truth, read_ground_truth
from retrieval import InputError

IDS = ["pets/é 1.jpg", "pets/2.jpg", "wild/3.JPG", "wild/4.png"]
LABELS = dict(zip(IDS, ["cat", "cat", "éland", "éland"], strict=True))
CLEAN = "image,label\npets/é 1.jpg,cat\npets/2.jpg,cat\nwild/3.JPG,éland\nwild/4.png,éland\n"
ROWS = [line.split(",") for line in CLEAN.splitlines()]

SAVED = {
    "clean": CLEAN,
    "no header": CLEAN.partition("\n")[2],
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "windows lines": CLEAN.replace("\n", "\r\n"),
    "old mac lines": CLEAN.replace("\n", "\r"),
    "spaces": CLEAN.replace(",", " ,  ").replace("\n", " \n"),
    "blank rows": CLEAN.replace("\n", "\n,\n\n"),
    "title": "Animals, spring trip:\n\n" + CLEAN,
    "backslashes": CLEAN.replace("/", "\\"),
    "whole paths": CLEAN.replace("pets/", "C:\\Photos\\pets\\").replace("wild/", "./wild/"),
    "bare names": CLEAN.replace("pets/", "").replace("wild/", ""),
    "no endings": CLEAN.replace(".jpg", "").replace(".JPG", "").replace(".png", ""),
    "letter case": CLEAN.replace("image,label", "IMAGE,Label").replace("pets/2.jpg,cat", "PETS/2.JPG,Cat"),
    "decomposed accents": CLEAN.replace("é 1", "e\u0301 1").replace("png,é", "png,e\u0301"),
    "quoted": "".join(f'"{image}","{label}"\n' for image, label in ROWS),
    "swapped": "".join(f"{label},{image}\n" for image, label in ROWS),
    "row numbers": "".join(f"{n + 1 if n else ''},{image},{label}\n" for n, (image, label) in enumerate(ROWS)),
    "other columns": "".join(f"{image},x{n},{label},,\n" for n, (image, label) in enumerate(ROWS)),
    "remarks of two lines": "image,label,remark\n" + "".join(f'{i},{label},"so,\nand so"\n' for i, label in ROWS[1:]),
    "pasted twice": CLEAN + CLEAN,
}


def parse(text, ids=IDS):
    return parse_ground_truth(text, ImageNames(ids))


@pytest.mark.parametrize("form", SAVED)
def test_tables_as_people_save_them(form):
    assert parse(SAVED[form]).labels == LABELS


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_encodings(tmp_path, encoding):
    (tmp_path / "labels.csv").write_bytes(CLEAN.encode(encoding))
    assert read_ground_truth(tmp_path / "labels.csv", ImageNames(IDS)).labels == LABELS


def test_a_short_utf8_table_is_not_taken_for_another_encoding(tmp_path):
    (tmp_path / "labels.csv").write_bytes("image,label\r\néland0.jpg,smørrebrød\r\n€51.jpg,€5\r\n".encode())
    labels = read_ground_truth(tmp_path / "labels.csv", ImageNames(["éland0.jpg", "€51.jpg"])).labels
    assert labels == {"éland0.jpg": "smørrebrød", "€51.jpg": "€5"}


def test_numeric_labels_are_not_taken_for_numbered_files():
    labels = parse("1,3\n2,3.0\n3,1\n4,1\n", ["1.jpg", "2.jpg", "3.jpg", "4.jpg"]).labels
    assert labels == {"1.jpg": "3", "2.jpg": "3", "3.jpg": "1", "4.jpg": "1"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "pets/9.jpg,cat\n", "line 6: 'pets/9.jpg' matches no image"),
        ("pets/9.jpg,cat\npets/2.jpg,cat\n", "line 1: 'pets/9.jpg' matches no image"),
        ("image,label\nnine,cat\npets/2.jpg,cat\n", "line 2: 'nine' matches no image"),
        ("image,label\npets/2.jpg,cat\nwild/2.jpg,cat\n", "line 3: 'wild/2.jpg' matches no image"),
        (CLEAN + "#N/A,cat\n", "line 6: '#N/A' matches no image"),
        (CLEAN + "pets/2.png,cat\n", "line 6: 'pets/2.png' matches only the image of line 3"),
        (CLEAN + "pets/2.jpg,dog\n", "line 6: .* 'dog' here, but 'cat' on line 3"),
        (CLEAN.replace("2.jpg,cat", "2.jpg,"), "line 3: 'pets/2.jpg' has no label"),
        (CLEAN.replace("2.jpg,cat", "2.jpg,#REF!"), "line 3: 'pets/2.jpg' has no label"),
        (CLEAN.replace("2.jpg,cat", "2.jpg,cat, big"), "line 3: it has 3 cells"),
        (CLEAN.replace("2.jpg,cat", "2.jpg,NA"), "line 3: .* no label .'NA' stands for a gap"),
        (CLEAN.replace("2.jpg,cat", '2.jpg,"cat'), "line 3: a quote opens here"),
        ('image,label,remark\n2,cat,"old\n3,cat,\n4,dog,5" wide\n', "line 2: a quote opens here"),
        ("query,relevant\n2.jpg,3.jpg\n2.jpg,4.png\n", "line 2: the label '2.jpg' is an image"),
        ("image,a,b\npets/2.jpg,x,y\n", "line 1: it is unclear which column"),
        ("image,label\nelse.jpg,x\n", "no row has both an image.* line 2, 'else.jpg,x'"),
        ("\n\n", "empty"),
        ("1 0 2 1\n1 0 3 1\n1 0 nine 1\n", "line 3: 'nine' matches no image"),
        ("2 0 2 1\n2 0 3 1\n2 0 4\n", "line 3: qrels have four fields"),
        ("2 0 3 1\n2 0 3 0\n", "line 2: '3' is both"),
        ("2.jpg:\n  9.jpg\n", "line 2: '9.jpg' matches no image"),
        ("3.jpg\n2.jpg:\n  4.png\n", "line 1: '3.jpg' comes before any query"),
    ],
)
def test_mistakes_name_their_line(text, message):
    with pytest.raises(InputError, match=message):
        parse(text)


def test_a_headed_table_of_numbers_is_not_taken_for_qrels():
    ids = ["0.jpg", "1.jpg", "2.jpg"]
    assert parse(",fold,image,label\n0,0,2.jpg,1\n1,0,0.jpg,1\n2,0,1.jpg,2\n", ids).labels == dict(
        zip(ids, "121", strict=True)
    )
    assert parse("query,iteration,image,label\n0,0,2.jpg,1\n", ids).relevant == {"0.jpg": {"2.jpg"}}


def test_a_group_may_be_named_after_one_of_its_images():
    assert parse("2.jpg,2.jpg\n3.jpg,2.jpg\n").labels == {"pets/2.jpg": "2.jpg", "wild/3.JPG": "2.jpg"}


def test_joined_spellings_are_reported():
    assert parse(CLEAN).notes == []
    assert "'Cat' as 'cat'" in parse(SAVED["letter case"]).notes[0]


def test_a_name_that_fits_two_files_is_refused():
    ids = ["a/1.jpg", "b/1.jpg", "a/1.png"]
    assert parse("a/1.jpg,x\nb/1.jpg,y\na/1.png,z\n", ids).labels == dict(zip(ids, "xyz", strict=True))
    with pytest.raises(InputError, match=r"line 1: '1.jpg' could be 'a/1.jpg' or 'b/1.jpg'"):
        parse("1.jpg,x\n", ids)


def test_an_unknown_first_row_is_reported():
    assert "line 1 (nine, cat)" in parse("nine,cat\n2,cat\n3,dog\n").notes[0]


@pytest.mark.parametrize("gap", [" ", "\t", ",", "; "])
def test_qrels_that_name_their_queries(gap):
    rows = [("query", "iteration", "image", "grade"), (IDS[0], "0", IDS[1], "2"), (IDS[0], "Q0", IDS[2], "0")]
    assert parse("".join(gap.join(row) + "\r\n" for row in rows)).relevant == {IDS[0]: {IDS[1]}}


def test_qrels_with_whole_numbers_written_as_floats():
    text = "2.jpg 0.0 3.jpg 1.0\n2.jpg 0E+00 4.png 0.00E+00\n"
    assert parse(text).relevant == {"pets/2.jpg": {"wild/3.JPG"}}


def test_numbered_qrels_take_the_first_image_as_the_query():
    judged = parse("1 0 b 1\n1 0 a 1\n2 0 c 1\n2 0 d 1\n", ["a.tif", "b.tif", "c.tif", "d.tif"])
    assert judged.relevant == {"b.tif": {"a.tif", "b.tif"}, "c.tif": {"c.tif", "d.tif"}}
    assert "first image" in judged.notes[0]


def test_lists_with_comments_and_other_endings():
    text = "# Query1:\n#   Model1\n\na.png:\r\n  #b.png\r\n  c.png\r\n\r\nc.png:\n  a.png\n"
    assert parse(text, ["a.tif", "#b.tif", "c.tif"]).relevant == {"a.tif": {"#b.tif", "c.tif"}, "c.tif": {"a.tif"}}


PIECES = [*IDS, "2", "3", "0", "1", "image", "label", "cat", "x.jpg", *',;\t|: "#\n\n\r\0\\/.%']


@settings(max_examples=200)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=30).map("".join))
def test_any_text_is_read_or_refused(text):
    with suppress(InputError):
        judged = parse(text)
        assert judged.labels or judged.relevant
        assert set(judged.labels).union(judged.relevant, *judged.relevant.values()) <= set(IDS)


@given(st.sampled_from(list(SAVED)), st.integers(0, 20))
def test_a_row_for_a_missing_image_is_never_dropped(form, place):
    lines = SAVED[form].splitlines()
    model = next(line for line in reversed(lines) if "land" in line)
    lines.insert(place, model.replace("4.png", "77.png") if "4.png" in model else model.replace("4", "77.png"))
    with pytest.raises(InputError, match="line"):
        parse("\n".join(lines))
