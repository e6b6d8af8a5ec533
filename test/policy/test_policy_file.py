"""Policy files: what is refused, with file, line and cause, and what reads like a clean file."""

import os
import subprocess
import sys

import pytest

from decision_core.cli.main import main
from decision_core.policy.root import Policy
from decision_core.storage.policy_file import load_policy, shipped

CLEAN = """\
facts:
  battery: {topic: battery, type: std_msgs/msg/Float32, timeout_s: 0.001}
  "on": {topic: power, type: std_msgs/msg/Bool, timeout_s: null}
rules:
  "no":
    when: battery < 15 and on
skills:
  wave:
    description: 挥手 {hand}
    params:
      hand: {type: text, choices: ["on", "no"]}
    target: {topic: wave, type: std_msgs/msg/String}
"""


def saved(tmp_path, text, encoding="utf-8"):
    file = tmp_path / "my policy.yaml"
    file.write_bytes(text.encode(encoding))
    return file


@pytest.mark.parametrize("file", sorted(shipped("").rglob("*.yaml")), ids=lambda file: file.name)
def test_shipped_policies_load_and_survive_the_journal(file):
    policy = load_policy(file)
    assert Policy.model_validate_json(policy.to_json()).digest == policy.digest


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "  \n\n"),
        "---\n# 注释\n" + CLEAN.rstrip(),
        CLEAN.replace("0.001", "1e-3"),
        CLEAN.replace('"', ""),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, text):
    assert load_policy(saved(tmp_path, text)).digest == load_policy(saved(tmp_path, CLEAN)).digest


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("rules:", "rulse:", 4, "rulse: unknown key; did you mean `rules`?"),
        ("timeout_s: 0.001", "timeout: 1", 2, "unknown key; did you mean `timeout_s`?"),
        ("skills:", "rules: {}\nskills:", 7, "repeated key (first on line 4)"),
        ("0.001", "0", 2, "facts.battery.timeout_s: should be greater than 0"),
        ("0.001", "soon", 2, "should be a valid number, not 'soon'"),
        ("0.001", "true", 2, "should be a valid number"),
        ("0.001", ".inf", 2, "should be a finite number"),
        ("battery < 15", "batery < 15", 6, "`batery` is not a declared fact; did you mean `battery`?"),
        ("battery < 15", "hazard.slipery_floor", 6, "did you mean `hazard.slippery_floor`?"),
        ("battery < 15", "params.hand == 'x'", 6, "only by a skill or by a rule with `then: deny`"),
        ("battery < 15", "battery <", 6, "cannot be read"),
        ("{hand}", "{foot}", 8, "{foot} is not one of: hand"),
        ("type: text, ", "type: txt, ", 11, "did you mean `text`?"),
        ("type: text, ", "", 11, "a number needs min and max"),
        ("topic: wave", "topic: wave hand", 12, "should be a ROS name"),
        ("    target: {topic: wave, type: std_msgs/msg/String}\n", "", 8, "skills.wave.target: is required"),
        ("    when:", "\twhen:", 6, "not valid YAML"),
        ("description: ", "description:\xa0", 10, "line 9 has a no-break space"),
        ("description: ", "description\uff1a", 10, "line 9 has a fullwidth colon"),
        ("    when:", "\xa0\xa0when:", 6, r"\xa0\xa0when: unknown key"),
        (
            "skills:",
            "review: {s2: {kind: openai, base_url: 'http://a', model: m}}\nskills:",
            7,
            "s2.may: is required",
        ),
        ("skills:", "review: {s1: {kind: embedded, wieghts: x}}\nskills:", 7, "did you mean `weights`?"),
        ("skills:", "a: " + "[" * 40 + "]" * 40 + "\nskills:", 7, "nested more than 32 deep"),
        ("skills:", "a: &a [*a]\nskills:", 7, "nested more than 32 deep"),
        (CLEAN, "", 1, "the file is empty"),
        (CLEAN, "- a", 1, "should be a mapping"),
        (CLEAN, "tick_hz: 5", 1, "gates nothing"),
    ],
)
def test_check_names_file_line_and_cause(tmp_path, capsys, old, new, line, cause):
    file = saved(tmp_path, CLEAN.replace(old, new))
    assert main(["check", str(file)]) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert f"{file}:{line}: " in message
    assert cause in message


def test_a_file_name_that_the_locale_cannot_spell_is_printed(tmp_path):
    file = saved(tmp_path, CLEAN).rename(tmp_path / "仓库 policy.yaml")
    command, plain = [sys.executable, "-m", "decision_core.cli", "check", file], {"PYTHONIOENCODING": "ascii"}
    assert subprocess.check_output(command, env=os.environ | plain).decode().startswith(f"{file}: ok")


def test_aliases_that_multiply_are_refused(tmp_path, capsys):
    levels = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]" for n in range(1, 10)]
    assert main(["check", str(saved(tmp_path, "\n".join(["a0: &a0 []", *levels])))]) == 2
    assert "more than 100000 values" in capsys.readouterr().err


def test_another_encoding_and_a_missing_file_are_named(tmp_path, capsys):
    assert main(["check", str(saved(tmp_path, CLEAN, "gbk"))]) == main(["check", str(tmp_path / "x")]) == 2
    errors = capsys.readouterr().err
    assert ":9: not UTF-8 text" in errors
    assert "No such file" in errors
