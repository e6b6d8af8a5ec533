"""Three-valued conditions."""

import itertools
import pickle
import re
from unittest.mock import Mock

import pytest
from pydantic import TypeAdapter

from decision_core.policy.expressions import Condition, Expression, dig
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
        ("all(bit < 2 for bit in bits) and not any(bit > 1 for bit in bits) and 1 in bits", True),
        ("all(bits)", False),
        ("all(c.t < 60 for c in gappy)", None),
        ("all(gone)", None),
        ("gone == lost", None),
        ("1 in n", None),
        ("0 or 0.0 or false", False),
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


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" ", "is empty"),
        ("n".ljust(2001), "is longer than 2000 characters"),
        ("n <", "cannot be read: invalid syntax"),
        ("n and " + "not " * 31 + "n", "is nested more than 32 deep"),
        ("[n, " * 32 + "n" + "]" * 32, "is nested more than 32 deep"),
        ("not " * 32 + "n", "is nested more than 32 deep"),
        ("0 < (" * 12 + "n" + ") < 1" * 12, "has too many chained comparisons inside one another"),
        ("1e999 > n", "has a number that is not finite"),
        ("n ** 9", "`n ** 9` is not allowed in a condition"),
        ("abs(n).real", "`abs(n)` has no fields"),
        ("'a' < n", "'a' is not a number"),
        ("n is n", "`is` is not allowed in a condition; use =="),
        ("any(any(a) for b in c)", "`a`: an inner loop must run over the outer loop's item"),
        (
            "min(n)",
            (
                "`min(...)` is not allowed like that; "
                "there are abs(x), min(x, y), max(x, y), known(x), and any, all and count over an array"
            ),
        ),
    ],
)
def test_a_refusal_names_its_cause(text, message):
    with pytest.raises(ValueError, match=f"^{re.escape(message)}$"):
        Condition(text)


@pytest.mark.parametrize(
    "text",
    [
        "n".ljust(2000),
        "not " * 30 + "-n",
        "known([" + "n," * 990 + "])",
        "0<(" * 9 + "n" + ")<9" * 9 + " or n",
    ],
)
def test_what_is_just_within_the_limits_is_accepted(text):
    assert Condition(text).evaluate(FACTS.get) is True


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("-n", -3),
        ("n - 1 + 0 * 5", 2),
        ("(n + 1) / 8", 0.5),
        ("n * 0", 0),
        ("min(9, n, 5) + max(1, 2, n)", 6),
        ("1 if n < 3 else 2", 2),
        ("count(bits) + count(not bit for bit in bits)", 3),
        ("params.goal.xs.a + metrics.m", 12),
        ("count(c.t > params.goal.xs.a * 10 for c in cells)", 1),
        ("params.goal.n", 9),
        ("params", None),
        ("upstream.x", None),
        ("params.goal.xs.a.b", None),
        ("yes", None),
        ("-mode", None),
        ("big + big", None),
    ],
)
def test_expressions_give_a_number_or_unknown(text, value):
    local = {"params": {"goal": {"xs": {"a": 5}, "n": 9}}, "metrics": {"m": 7}}
    assert Expression(text).evaluate(FACTS.get, local) == value


@pytest.mark.parametrize(
    ("path", "value"), [("xs.0", 4), ("xs.1.a", 5), ("xs.2", None), ("xs.-1", None), ("xs.0.0", None)]
)
def test_a_path_leads_through_keys_and_positions(path, value):
    assert dig({"xs": [4, {"a": 5}]}, path.split(".")) == value


def test_a_policy_takes_plain_values_and_compares_expressions_by_their_text():
    number, condition = TypeAdapter(Expression), TypeAdapter(Condition)
    assert number.validate_python(2) == number.validate_python(Expression(" 2 ")) != Expression("3")
    assert (repr(condition.validate_python(True)), number.dump_json(Expression("n"))) == (
        "Condition('True')",
        b'"n"',
    )
    assert (len({Condition("a"), Condition("a")}), number.json_schema()) == (1, {"type": "string"})
    assert hash(Condition("a")) != hash(Condition("b"))
    for adapter, value, message in (
        (number, True, "a number or an expression"),
        (condition, 1, "a condition"),
    ):
        with pytest.raises(ValueError, match=f"should be {message} "):
            adapter.validate_python(value)


def test_a_parser_that_runs_out_of_stack_gives_a_refusal(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("ast.parse", Mock(side_effect=RecursionError))
        with pytest.raises(ValueError, match=r"^cannot be read: it is nested too deep$"):
            Condition("n")


def test_a_condition_splits_only_at_and():
    assert Condition("a and (b or c)").conjuncts() == [Condition("a"), Condition("b or c")]
    long = "门 in[" + "1," * 900 + "]"
    assert Condition(f"a and {long}").conjuncts() == [Condition("a"), Condition(long)]
    assert Condition("a or b").conjuncts() == [Condition("a or b")]
