"""Three-valued conditions."""

import itertools
import pickle

import pytest

from decision_core.policy.expressions import Condition, Expression
from decision_core.policy.templates import fill, render

FACTS = {
    "n": 3,
    "big": 1e308,
    "yes": True,
    "mode": "auto",
    "a.b": 1.5,
    "门": True,
    "cells": [{"t": 20}, {"t": 70}],
    "gappy": [{"t": 20}, {"t": None}],
    "bits": [0, 1, 1],
}


@pytest.mark.parametrize(("a", "b"), list(itertools.product([True, False, None], repeat=2)))
def test_and_or_and_not_follow_kleene(a, b):
    order = [False, None, True].index
    get = {"a": a, "b": b}.get
    assert Condition("a and b").evaluate(get) is min(a, b, key=order)
    assert Condition("a or b").evaluate(get) is max(a, b, key=order)
    assert Condition("not a").evaluate(get) is (None if a is None else not a)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("n < 3", False),
        ("n <= 3 and n >= 3 and not n > 3", True),
        ("1 < a.b < 2", True),
        ("1 < n < 2", False),
        ("abs(-n) + min(n, 1) * max(n, 4) - 2 / 2 == 6", True),
        ("mode in ['auto', 'dock'] and mode != 'off' and n not in [1, 2]", True),
        ("yes == true and 门", True),
        ("(n if yes else 0) == 3", True),
        ("any(c.t > 60 for c in cells) and not all(c.t > 60 for c in cells)", True),
        ("count(c.t > 0 for c in cells if c.t < 60) == 1 and count(bits) == 2", True),
        ("any(c.t < 60 for c in gappy)", True),
        ("known(gone)", False),
        ("n > 1\n and yes", True),
        ("n / 0 > 1 or yes", True),
        ("1 / (n - 3) < 2 and n > 3", False),
        ("known(n / 0)", False),
        ("any(all(bit < 2 for bit in row) for row in [bits])", True),
        ("[n, gone] == [4, 1]", False),
        ("[n, gone] != [3, 1]", None),
        ("gappy == gappy", None),
        ("cells == cells and bits != [0, 1] and cells != [1]", True),
        ("gone < 1", None),
        ("gone != 1", None),
        ("gone not in [1]", None),
        ("mode != 3", None),
        ("mode < 3", None),
        ("not mode", None),
        ("n / 0 > 1", None),
        ("big * big > 1", None),
        ("any(c.t > 60 for c in gappy)", None),
        ("count(c.t > 60 for c in gappy) < 5", None),
        ("any(n)", None),
        ("1 if gone else 1", None),
    ],
)
def test_conditions_give_true_false_or_unknown(text, value):
    assert Condition(text).evaluate(FACTS.get) is value


def test_an_expression_knows_what_it_reads_and_survives_pickling():
    expression = pickle.loads(
        pickle.dumps(Expression("a.b * params.goal.x + count(c.t > gone for c in cells)"))
    )
    assert expression.facts == ("a.b", "cells", "gone")
    assert expression.unknown(FACTS.get, {"params": {"goal": {"x": 1}}}) == ["gone"]
    assert Expression("mode").evaluate(FACTS.get) is None


@pytest.mark.parametrize(
    "text",
    [
        "open('f')",
        "n ** 9",
        "lambda: 1",
        "n[0]",
        "'a'.upper",
        "n is None",
        "n <",
        "",
        "(n := 1)",
        "'a' < n",
        "1e999 > n",
        "not " * 40 + "n",
        "(" * 500 + "n" + ")" * 500,
        "n or " * 500 + "n",
        "f'{n}'",
        "0 < (" * 30 + "n" + ") < 1" * 30,
        "any(any(a < b for a in bits) for b in bits)",
        "any(any(any(a for a in row) for b in row) for row in [bits])",
    ],
)
def test_anything_off_the_whitelist_is_refused(text):
    with pytest.raises(ValueError, match=r"."):
        Condition(text)


def test_users_text_in_a_template_stays_text():
    values = {"room": "{secret.__class__}", "goal": {"x": 1.234}, "secret": "s"}
    assert render("To {room} at {goal.x:.1f}", values) == "To {secret.__class__} at 1.2"
    assert fill({"x": "{goal.x}", "gone": "{goal.y}", "n": [1, "{room}!"]}, values) == {
        "x": 1.234,
        "n": [1, "{secret.__class__}!"],
    }
