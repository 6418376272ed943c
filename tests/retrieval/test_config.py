from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from retrieval import InputError
from retrieval.config import parse_config


@pytest.mark.parametrize(
    ("text", "expanded"),
    [
        ("pud:beta1=0.1:beta2=0.75@mr1:k=8:alpha=0.95:sigma=2", None),
        ("gauss-scd/bow512/ltc@l2", None),
        ("rnd-cedd:patches=300/vlad64", None),
        ("pud+sift/vlad64@diffusion", None),
        ("pud:weight=2:distance=l1+lbp/sqrt/whiten96@diffusion", None),
        (" cedd\n", "cedd"),
        ("sift", "sift/bow512/ltc"),
        ("gauss-cld/nnn", "gauss-cld/bow512/nnn"),
        ("orb/vlad/whiten", "orb/vlad64/whiten96"),
    ],
)
def test_defaults_are_spelt_out(text, expanded):
    assert parse_config(text).expanded == (expanded or text)


def test_auto_takes_more_features_and_another_ranker():
    features, ranker = parse_config("auto").expanded.split("@")
    assert parse_config("auto+hog").expanded == f"{features}+hog@{ranker}"
    assert parse_config("auto@rrf").expanded == f"{features}@rrf"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("pdu@mr1", "'pdu'. Did you mean 'pud'"),
        ("pud@difusion", "Did you mean 'diffusion'"),
        ("pud@mr1:alhpa=0.5", "'alhpa'. Did you mean 'alpha'"),
        ("gaus-scd", "Did you mean 'gauss-scd'"),
        ("sift/bwo512", "Did you mean 'bow512'"),
        ("pud@mr1:alpha=1", "from 0 to 0.999"),
        ("pud@mr1:alpha=nan", "not 'nan'"),
        ("pud@mr1:k=1.5", "whole number"),
        ("pud@mr1:k=2:k=3", "twice"),
        ("sift/bow99999999999", "from 1 to 65536"),
        ("rnd-scd:patches=99999999", "patches"),
        ("pud/bow32", "local descriptor"),
        ("pud/ltc", "word counts"),
        ("pud:weight=0", "nothing to compare"),
        ("auto:weight=2", "takes no settings"),
        ("pud @mr1", "cannot contain ' '"),
        ("+".join(["pud"] * 17), "At most 16"),
        ("p" * 5000, "1000 characters"),
        ("", "Unknown descriptor ''"),
    ],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(InputError, match=message):
        parse_config(text)


def joined(heads, tails):
    pieces = st.tuples(st.sampled_from(heads), st.lists(st.sampled_from(tails), max_size=3))
    return pieces.map(lambda piece: piece[0] + "".join(piece[1]))


FEATURE = joined(
    ["pud", "auto", "sift", "gauss-scd", "lbp", "", "-"],
    [
        ":weight=1e-7",
        ":weight=20",
        ":distance=l1",
        ":beta1=1e2",
        ":",
        "/bow7",
        "/vlad",
        "/ltc",
        "/sqrt",
        "/whiten0",
        "/",
    ],
)
RANKER = joined(["", "@mr1", "@diffusion", "@"], [":k=3", ":alpha=.5", ":sigma=1e9", ":k=-1", "@l1", "=="])


@settings(max_examples=400)
@given(st.tuples(st.lists(FEATURE, min_size=1, max_size=2).map("+".join), RANKER).map("".join) | st.text(max_size=12))
def test_any_text_is_refused_or_expands_to_a_fixed_point(text):
    config = None
    with suppress(InputError):
        config = parse_config(text)
    if config:
        again = parse_config(config.expanded)
        assert (again.features, again.ranker) == (config.features, config.ranker)
