"""S0 for actions: what is refused before any reviewer is asked."""

import math

import pytest

from decision_core import events as ev
from decision_core import limits
from decision_core.decisions import Check
from decision_core.effects import AskOperator, AskS1, Dispatch, RequestEvidence
from decision_core.reasons import Code, Reason
from decision_core.review import Candidate
from support.policies import arm, codes, fact, skill
from support.sensing import BASE, Robot


def asked_nobody(gate):
    return not gate.of((AskS1, AskOperator, Dispatch))


def test_a_sound_proposal_is_sent_with_its_defaults():
    gate = arm()
    gate.propose("fetch")
    assert [(d.skill, d.message) for d in gate.of(Dispatch)] == [("fetch", {"speed": 0.5})]
    assert (gate.decision().verdict, gate.decision().selected) == ("allow", "fetch")


@pytest.mark.parametrize(
    ("speed", "sent"),
    [
        (0, True),
        (1, True),
        (1.0001, False),
        (-0.0001, False),
        ("0.5", False),
        (True, False),
        (None, False),
        (math.nan, False),
        (math.inf, False),
        ([0.5], False),
    ],
)
def test_parameters_are_bounded_and_never_coerced(speed, sent):
    gate = arm()
    gate.propose(Candidate("fetch", {"speed_mps": speed}))
    assert [d.message for d in gate.of(Dispatch)] == ([{"speed": speed}] if sent else [])
    assert sent or (gate.decision().verdict, codes(gate.decision())) == ("deny", ["bad_parameter"])


@pytest.mark.parametrize(
    ("candidate", "proposer", "code", "hint"),
    [
        (Candidate("fetsh"), "agent", "undeclared_skill", "did you mean `fetch`"),
        (Candidate("fetch", {"speed_ms": 1}), "agent", "bad_parameter", "did you mean `speed_mps`"),
        (Candidate("fetch"), "stranger", "not_authorised", "no such proposer"),
        (Candidate("look"), "agent", "not_authorised", "agent may not"),
    ],
)
def test_what_is_not_declared_is_denied_without_a_model(candidate, proposer, code, hint):
    gate = arm(proposers={"agent": {}, "nurse": {}}, skills={"look": {"proposers": ["nurse"]}})
    gate.propose(candidate, proposer=proposer)
    decision = gate.decision()
    assert (decision.verdict, codes(decision), decision.final) == ("deny", [code], True)
    assert hint in decision.reasons[0].detail
    assert asked_nobody(gate)


@pytest.mark.parametrize("level", ["L1", "L2", "L5"])
@pytest.mark.parametrize(("battery", "sent"), [(9.99, False), (10.0, True)])
def test_no_level_overrides_a_rule(level, battery, sent):
    gate = arm(proposers={"agent": {"level": level}})
    gate.facts(battery=battery)
    gate.propose("fetch")
    assert bool(gate.of(Dispatch)) is sent
    assert sent or asked_nobody(gate)
    check = gate.decision().options[0].checks[0]
    assert (check.name, check.passed, check.values) == ("flat", sent, {"battery": battery})


@pytest.mark.parametrize("value", [None, math.nan, math.inf, "full", [80]])
def test_a_rule_whose_field_is_absent_or_nan_never_passes(value):
    gate = arm()
    gate.facts(battery=value)
    gate.propose("fetch", wait=False)
    assert (gate.decision().verdict, gate.decision().missing) == ("hold", ("battery",))
    assert asked_nobody(gate)


def test_a_missing_fact_is_requested_awaited_and_then_used():
    gate = arm(skills={"fetch": {"requires": ["door"]}})
    gate.propose("fetch")
    assert [e.wanted for e in gate.of(RequestEvidence)] == [("door",)]
    assert (gate.decision().phase, gate.decision().final) == ("evidence", False)
    gate.wait(1)
    gate.facts(door=True)
    assert len(gate.of(Dispatch)) == 1


def test_evidence_that_never_comes_ends_in_a_hold_that_names_it():
    gate = arm(skills={"fetch": {"requires": ["door"]}})
    gate.propose("fetch")
    gate.wait(5.1)
    decision = gate.decision()
    assert (decision.verdict, decision.final, decision.missing) == ("hold", True, ("door",))


@pytest.mark.parametrize(("needs", "wanted"), [(None, ("scene",)), (["gripper"], ("gripper",)), ([], None)])
def test_an_empty_scene_is_not_a_safe_one_unless_the_policy_says_so(needs, wanted):
    gate = arm(floor=None, skills={"fetch": {"observations": needs}})
    gate.propose("fetch", wait=False)
    assert bool(gate.of(Dispatch)) is (wanted is None)
    assert gate.decision().missing == (wanted or ())


def test_a_deny_rule_reads_parameters_and_binds_only_its_skills():
    rule = {"when": "params.speed_mps > 0.3 and door", "then": "deny", "skills": ["fetch"]}
    gate = arm(rules={"slow_door": rule})
    gate.facts(door=True)
    gate.propose("fetch", request="fast")
    gate.propose("look", request="other")
    gate.propose(Candidate("fetch", {"speed_mps": 0.3}), request="slow")
    assert [gate.decision(r).verdict for r in ("fast", "other", "slow")] == ["deny", "allow", "allow"]


def test_a_running_action_holds_its_resources():
    gate = arm()
    gate.propose("fetch", request="first")
    gate.propose("fetch", request="second")
    assert (gate.decision("second").verdict, codes(gate.decision("second"))) == ("hold", ["conflict"])
    gate.send(ev.ControllerReported(gate.of(Dispatch)[0].command, ev.Progress.SUCCEEDED))
    gate.propose("fetch", request="third")
    assert [d.request for d in gate.of(Dispatch)] == ["first", "third"]


def test_two_permits_for_one_resource_dispatch_only_one():
    gate = arm(harness={"commits": False})
    commits = [e for r in "ab" for e in gate.propose("fetch", request=r) if hasattr(e, "rows")]
    for commit in commits:
        gate.commit(commit)
    assert [d.request for d in gate.of(Dispatch)] == ["a"]


def test_zones_name_a_goal_for_rules_and_reviewers():
    go = {
        "description": "Drive to {target_zone}",
        "params": {"x": {"min": -9, "max": 9}},
        "position": {"x_m": "params.x", "y_m": 0.5},
        "requires": ["not target.ward"],
    }
    zones = {"ward": {"polygon_m": [[0, 0], [1, 0], [1, 1], [0, 1]]}}
    zones["hall"] = {"polygon_m": [[2, 0], [3, 0], [3, 1], [2, 1]], "description": "the main hall"}
    gate = arm(zones=zones, skills={"look": go})
    gate.propose(Candidate("look", {"x": 1}), request="ward")
    gate.propose(Candidate("look", {"x": 2.5}), request="hall")
    assert codes(gate.decision("ward")) == ["condition"]
    assert gate.decision("hall").question.description == "Drive to the main hall (x 2.5)"


def test_a_broken_journal_holds_new_actions_until_it_works_again():
    gate = arm()
    gate.send(ev.StorageChanged("journal", "No space left on device"))
    gate.propose("fetch")
    assert codes(gate.decision()) == ["storage_failed"]
    gate.send(ev.StorageChanged("journal"))
    gate.propose("fetch")
    assert len(gate.of(Dispatch)) == 1


@pytest.mark.parametrize(
    "proposal",
    [
        {"candidates": (Candidate("look"),) * (limits.CANDIDATES + 1)},
        {"candidates": (Candidate("look", action="x" * (limits.TEXT_CHARS + 1)),)},
        {"candidates": (Candidate("look"),), "task": "x" * (limits.TEXT_CHARS + 1)},
        {"candidates": (Candidate("look", {"x": "x" * limits.PROPOSAL_BYTES}),)},
    ],
)
def test_a_proposal_past_a_limit_is_refused_at_once(proposal):
    gate = arm()
    gate.send(ev.Proposed("r", "agent", **proposal))
    assert (codes(gate.decision()), gate.decision().final) == (["over_limit"], True)
    assert asked_nobody(gate)


def test_one_proposer_cannot_crowd_out_another():
    gate = arm(floor="odd", proposers={"agent": {}, "nurse": {}}, facts={"spare": fact()})
    for number in range(limits.PENDING_PROPOSALS + 1):
        gate.propose("look", request=f"r{number}")
    gate.propose("look", request="nurse", proposer="nurse")
    assert codes(gate.decision(f"r{limits.PENDING_PROPOSALS}")) == ["over_limit"]
    assert gate.decision("nurse").phase == "operator"


def test_level_one_needs_an_observation_for_a_skill_that_is_reviewed_all_the_same():
    gate = arm(floor=None, proposers={"agent": {"level": "L1"}}, skills={"look": {"always_s2": True}})
    gate.propose("look", wait=False)
    assert codes(gate.decision()) == ["no_observation"]


def test_a_heap_of_undeclared_parameters_gets_a_short_refusal():
    gate = arm()
    gate.propose(Candidate("fetch", {f"p{number}": 0 for number in range(50_000)}))
    assert codes(gate.decision().options[0]) == ["bad_parameter"] * limits.UNDECLARED_PARAMETERS


def test_a_refusal_shows_each_check_and_what_it_read():
    rules = {"always": {"when": "true", "then": "deny", "skills": ["fetch"]}}
    tests = {
        "requires": ["door == 'open' and battery > 50"],
        "maintains": ["params.speed_mps < 1", "joint_speed"],
    }
    gate = arm(rules=rules, skills={"fetch": tests})
    gate.facts(door="shut" * 20)
    gate.propose("fetch")
    assert gate.decision().options[0].checks == (
        Check("flat", "battery < 10", True, {"battery": 80}),
        Check("always", "true", False),
        Check("fetch", "door == 'open' and battery > 50", False, {"door": "shut" * 20, "battery": 80}),
        Check("fetch", "params.speed_mps < 1", True, {"params.speed_mps": 0.5}),
        Check("fetch", "joint_speed", None, {"joint_speed": None}),
    )
    read = f"door = '{('shut' * 20)[:39]}, battery = 80.0"
    assert gate.decision().reasons == (
        Reason(Code.RULE, "always", "`true` is true"),
        Reason(Code.CONDITION, "fetch", f"`door == 'open' and battery > 50` is false, with {read}"),
        Reason(Code.UNKNOWN_FACT, "joint_speed"),
    )


def test_every_ground_of_a_hold_is_named_at_once():
    needs = {"requires": ["door", "upstream.sure and params.speed_mps"], "facts": ["joint_speed"]}
    gate = arm(floor=None, skills={"fetch": needs, "look": {"resources": ["arm"], "observations": []}})
    gate.propose("look", request="first")
    gate.facts(battery=None, joint_speed=None)
    gate.send(ev.StorageChanged("journal", "full"))
    gate.propose("fetch", wait=False)
    assert [(reason.code, reason.subject) for reason in gate.decision().reasons] == [
        ("invalid_data", "battery"),
        ("unknown_fact", "door"),
        ("unknown_fact", "upstream.sure"),
        ("invalid_data", "joint_speed"),
        ("no_observation", "scene"),
        ("storage_failed", "journal"),
        ("conflict", "arm"),
    ]
    assert gate.decision().reasons[4].detail == "an empty scene is not a safe one"
    assert gate.decision().reasons[6].detail == f"look ({gate.decision('first').id}) holds it"


def test_the_subjects_that_a_skill_names_must_each_be_fresh_even_at_level_one():
    gate = arm(proposers={"agent": {"level": "L1"}}, skills={"look": {"observations": ["floor", "shelf"]}})
    gate.propose("look", wait=False)
    assert gate.decision().reasons == (Reason(Code.NO_OBSERVATION, "shelf"),)


def test_why_a_rule_is_unknown_is_never_an_old_answer():
    gate = arm(facts={"battery": fact(timeout_s=1)})
    gate.wait(1.1)
    gate.propose("look", request="stale", wait=False)
    gate.facts(battery=None)
    gate.propose("look", wait=False)
    assert (codes(gate.decision("stale")), codes(gate.decision())) == (["stale"], ["invalid_data"])


def test_candidates_share_the_checks_that_read_only_the_world():
    gate = arm()
    gate.propose("fetch", "look")
    first, second = gate.decision().options
    assert first.checks[0] is second.checks[0]


NUDGE = {
    "description": "Nudge",
    "layer": "nav",
    "observations": [],
    "params": {name: {"min": -9, "max": 9, "optional": True} for name in "xywt"},
    "target": {
        "velocity": {
            "forward_mps": "params.x",
            "sideways_mps": "params.y",
            "turn_radps": "params.w",
            "duration_s": "params.t",
        }
    },
}
CREEP = {"x": 0.1, "y": 0.2, "w": 0.3, "t": 0.5}


def base(rules=None):
    layers = {**BASE["layers"], "teleop": {**BASE["layers"]["teleop"], "pauses_goals": True}}
    skills = {"nudge": NUDGE, "go": skill(layer="nav", observations=[]), "look": skill(observations=[])}
    robot = Robot(
        {"skills": skills, "facts": {"door": fact()}, "rules": rules or {}}, drive="omni", layers=layers
    )
    robot.look()
    return robot


def test_a_timed_velocity_drives_as_approved_and_for_as_long():
    robot = base()
    robot.propose(Candidate("nudge", CREEP))
    robot.wait(0.45, robot.look)
    assert (robot.last.velocity, robot.decision().outcome) == ((0.1, 0.2, 0.3), None)
    robot.wait(0.1, robot.look)
    assert (robot.last.velocity, robot.decision().outcome) == (ev.ZERO, "succeeded")


@pytest.mark.parametrize("params", [{"t": 1}, {**CREEP, "t": 0}])
def test_a_timed_velocity_needs_all_its_parts(params):
    robot = base()
    robot.propose(Candidate("nudge", params))
    detail = "the parameters give no velocity, or no duration"
    assert robot.decision().reasons == (Reason(Code.BAD_PARAMETER, "velocity", detail),)


def test_a_timed_velocity_into_an_obstacle_is_denied_beside_any_other_ground():
    robot = base({"shut": {"when": "door", "then": "deny"}})
    robot.look((0.6, 0))
    robot.facts(door=True)
    robot.propose(Candidate("nudge", {"x": 0.2, "y": 0, "w": 0, "t": 3}))
    assert codes(robot.decision()) == ["rule", "obstacle"]


def test_a_rule_for_a_layer_binds_the_skills_that_drive_it():
    robot = base({"shut": {"when": "door", "layers": ["nav"]}})
    robot.facts(door=True)
    robot.propose("go", "look")
    assert [option.verdict for option in robot.decision().options] == ["deny", "allow"]


def test_a_takeover_withdraws_and_then_holds_only_what_drives():
    robot = base()
    robot.propose("go", request="first")
    robot.ask(0.1, layer="teleop")
    robot.wait(0.05)
    assert codes(robot.decision("first")) == ["paused", "masked"]
    robot.propose("go", "look")
    assert [codes(option) for option in robot.decision().options] == [
        ["paused", "conflict", "masked"],
        ["harmless"],
    ]


def test_nothing_starts_while_the_stop_is_latched():
    gate = arm()
    gate.send(ev.StopRequested("test"))
    gate.propose("fetch")
    assert (gate.decision().verdict, codes(gate.decision())) == ("deny", ["stop_latched"])
    assert asked_nobody(gate)


def test_a_fact_that_two_conditions_lack_is_named_once_and_before_a_missing_subject():
    needs = {"requires": ["door", "not door"], "facts": ["joint_speed"], "observations": ["shelf"]}
    gate = arm(skills={"look": needs})
    gate.propose("look", wait=False)
    assert [reason.subject for reason in gate.decision().options[0].reasons] == [
        "door",
        "joint_speed",
        "shelf",
    ]
