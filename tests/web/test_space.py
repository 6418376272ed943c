import shutil

from benchmarks.serving import Visitor, results_in, running
from cbir.cli import main
from retrieval import Index

CONFIG = "gauss-scd/bow32/ltc@mr1"


def test_a_space_starts_elsewhere_and_describes_no_image(photos, tmp_path):
    shutil.copytree(photos, tmp_path / "pets")
    (tmp_path / "pets/diary.txt").write_text("not for the public")
    assert main(["export", "space", str(tmp_path / "space"), str(tmp_path / "pets"), "-c", CONFIG]) == 0
    moved = shutil.copytree(tmp_path / "space", tmp_path / "elsewhere")
    assert not list(moved.rglob("diary.txt"))
    assert {"sdk: gradio", "app_file: app.py"} <= set((moved / "README.md").read_text().split("---")[1].splitlines())
    assert "gradio" in (moved / "requirements.txt").read_text()
    with (moved / "retrieval/description.py").open("a") as code:  # any description would now leave a traceback
        code.write("\nlocal_features = whole_images = None\n")
    with running(script=moved / "app.py") as app, Visitor(app.url) as visitor:
        found = results_in(visitor.show(query="cat/01.jpg"))
        assert CONFIG in visitor.show(tab="leaderboard").split("<tbody>")[1]
    assert [name for name, _ in found] == [hit.id for hit in Index.build(photos, CONFIG).search_id("cat/01.jpg", 11)][
        1:
    ]
    assert not list(moved.glob("cache/uploads/*"))


def test_an_export_overwrites_nothing_and_leaves_nothing_when_it_fails(photos, tmp_path, capsys):
    (tmp_path / "mine.txt").write_text("mine")
    assert main(["export", "static", str(tmp_path), str(photos)]) == 1
    assert main(["export", "static", str(photos / "site"), str(photos)]) == 1
    assert main(["export", "space", str(tmp_path / "new"), str(photos), "-c", "pudd"]) == 1
    said = capsys.readouterr().err
    assert "not an empty folder" in said and "inside the collection" in said and "Did you mean 'pud'" in said
    assert [file.name for file in tmp_path.iterdir()] == ["mine.txt"]
