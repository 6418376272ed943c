import io
import logging
import sys

import pytest

from cbir.cli import main
from cbir.terminal import feedback_on_stderr, print_table, print_text
from tests.eval.helpers import stand_ins

COLUMNS = ["configuration", "MAP", "ANMRR", "P@10", "N-S", "MAP, 95% interval", "marks"]
FIGURES = [*(f"0.{number}234 ± 0.0012" for number in range(4)), "0.4178 to 0.8700"]
ROWS = [["pud:beta1=0.1:beta2=0.75@mr1:k=8:alpha=0.95:sigma=2", *FIGURES, "reconstruction"], ["pud", *FIGURES, ""]]
NOTE = "Protocol query-ignored: the query is removed from its own list. " * 3 + "End."


@pytest.mark.parametrize("width", [40, 80, 120])
def test_a_terminal_gets_lines_that_fit_and_whole_figures(width, capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", str(width))
    monkeypatch.setenv("TERM", "dumb")
    print_table(COLUMNS, ROWS, numeric=COLUMNS[1:-1])
    print_text(NOTE)
    out = capsys.readouterr().out
    assert max(map(len, out.splitlines())) <= width
    assert [out.count(figure) for figure in FIGURES] == [2] * len(FIGURES)
    assert NOTE in " ".join(out.split())


def test_a_pipe_gets_whole_lines_without_padding(capsys):
    print_table(COLUMNS, ROWS, numeric=COLUMNS[1:-1])
    print_text(NOTE)
    _, _, first, second, note = capsys.readouterr().out.splitlines()
    assert all(cell in first for cell in ROWS[0]) and second.endswith(FIGURES[-1]) and note == NOTE


def test_a_name_that_the_output_cannot_encode_is_escaped(tmp_path, monkeypatch):
    stand_ins(tmp_path, ["猫.jpg"])
    pipe = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    monkeypatch.setattr(sys, "stdout", pipe)
    assert main(["search", str(tmp_path), str(tmp_path / "猫.jpg"), "-c", "hsv"]) == 0
    assert rb"\u732b.jpg" in pipe.buffer.getvalue()


def test_a_logged_failure_shows_its_cause(capsys):
    with feedback_on_stderr():
        try:
            raise KeyError("the cause")
        except KeyError:
            logging.getLogger("cbir.web.jobs").exception("Indexing failed.")
    said = capsys.readouterr().err
    assert said.startswith("Indexing failed.\nTraceback") and "KeyError: 'the cause'" in said
