import pytest

from eval import evaluate, load_dataset
from tests.eval.helpers import cbir, stand_ins


def test_json_has_the_librarys_numbers_in_the_order_asked(small_photos):
    rows = cbir("eval", small_photos, "-c", "pud@mr1", "-c", "colour", "--metrics", "map,p@20,ns", "--json").json
    table = evaluate(load_dataset(small_photos), ["pud@mr1", "colour"], "map,p@20,ns").table
    columns = ["config", "map", "p@20", "ns"]
    assert [{name: row[name] for name in columns} for row in rows] == table[columns].to_dict("records")
    assert (rows[0]["protocol"], rows[0]["seeds"]) == ("query-ignored", [0])
    assert rows[1]["comparisons"][0]["difference"] == pytest.approx(rows[1]["map"] - rows[0]["map"])


def test_the_tables_name_the_protocol_and_mark_supervision(small_photos, tmp_path):
    options = ("--seeds", 2, "--seed", 5, "--per-class", "--cost", "--feedback", 1, "--export", tmp_path / "a.md")
    outcome = cbir("eval", small_photos, "-c", "pud", "-c", "pud@sbml", *options)
    for part in ("query-ignored", "Seeds 5, 6", "±", "pud@sbml (supervised)", "blossom", "bytes", "without feedback"):
        assert part in outcome.out
    assert "pud@sbml" in (tmp_path / "a.md").read_text("utf-8")


def test_json_extras(small_photos):
    options = ("--per-class", "--cost", "--feedback", 2, "--protocol", "held-out", "--fold", 3, "--json")
    (row,) = cbir("eval", small_photos, "-c", "colour", *options).json
    assert (len(row["classes"]), row["bytes_per_image"], len(row["feedback"]), row["queries"]) == (5, 12, 3, 7)


def test_auto_is_the_default_and_is_spelt_out(small_photos):
    outcome = cbir("eval", small_photos, "--json")
    (row,) = outcome.json
    assert row["config"] == "auto" and row["explicit"] in outcome.err
    assert cbir("eval", small_photos, "-c", row["explicit"], "--json").json[0]["map"] == pytest.approx(row["map"])


def test_a_spreadsheets_labels_and_a_broken_file(tmp_path):
    folder = stand_ins(tmp_path / "images", ["a1.jpg", "a2.jpg", "b1.jpg", "b2.jpg"], lambda name: name[0])
    (folder / "b3.jpg").write_bytes(b"\xff\xd8")
    text = "My labels\r\n\r\nImage;Label\r\nA1.JPG;x\r\na2.jpg;X \r\nb1.jpg;y\r\nb2.jpg;y\r\nb3.jpg;y\r\n"
    (tmp_path / "labels.csv").write_bytes(text.encode("utf-16"))
    outcome = cbir("eval", folder, "-c", "colour", "--ground-truth", tmp_path / "labels.csv", "--json")
    assert outcome.json[0]["map"] == 1
    assert "Skipped b3.jpg" in outcome.err and "changed the ground truth" in outcome.err


def test_a_misspelt_label_and_copied_distractors_are_named(tmp_path):
    folder = stand_ins(tmp_path / "images", ["a.jpg", "b.jpg", "c.jpg"])
    (tmp_path / "labels.csv").write_text("a.jpg,cat\nb.jpg,cat\nc.jpg,cat.\n")
    options = ("--ground-truth", tmp_path / "labels.csv", "--distractors", folder, "--json")
    notes = " ".join(cbir("eval", folder, "-c", "colour", *options).json[0]["notes"])
    assert "Classes of one image: 'cat.'" in notes and "count as wrong: a.jpg, b.jpg, c.jpg" in notes


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-c", "pdu"], "Did you mean 'pud'"),
        (["--metrics", "mapp"], "Did you mean 'map'"),
        (["--protocol", "counted"], "Did you mean 'query-counted'"),
        (["--ground-truth", "absent.csv"], "absent.csv"),
        (["--distractors", "absent/"], "absent/"),
        (["--seeds", 0], "number of seeds"),
        (["--seeds", 10**30], "number of seeds"),
        (["--seed", -1], "A seed must be"),
        (["--fold", 2], "held-out"),
        (["-c", "colour", "--feedback", 0], "rounds"),
        (["--marks", 3], "--feedback"),
        (["--export", "report.doc"], ".html"),
        (["-c", "pud", "-c", "lbp", "--export", "a.run"], "one configuration"),
    ],
)
def test_a_mistake_gets_one_message(small_photos, options, message):
    outcome = cbir("eval", small_photos, "--json", *options)
    assert (outcome.status, outcome.out) == (1, "")
    assert message in outcome.err and outcome.err.count("\n") == 1
