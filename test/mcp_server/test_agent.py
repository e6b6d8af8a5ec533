"""`decision-gate mcp` through the SDK's own client, and the Python client, against a gate in its process."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import CancelledError
from contextlib import contextmanager

import jsonschema
import pytest
from anyio.from_thread import start_blocking_portal
from std_msgs.msg import String

from decision_core.ros.interfaces import load_type
from support.controllers import GoalController
from support.live import COMMAND, DEADLINE_S, running, wait_for
from support.workshop import POLICY as WORKSHOP
from support.workshop import expect_served, set_door

mcp = pytest.importorskip("mcp")
pytestmark = pytest.mark.ros
GO = {"skill": "go", "params": {"x_m": 2.5}}
SKILLS = {name: WORKSHOP["skills"][name] for name in ("go", "say", "inspect")}
POLICY = {
    "facts": WORKSHOP["facts"],
    "proposers": {"agent": {}, "trusted": {"level": "L1"}},
    "review": {**WORKSHOP["review"], "evidence_wait_s": 0},
    "skills": {**SKILLS, "whisper": {**SKILLS["say"], "proposers": ["trusted"]}},
}
WITHOUT_ROS = (
    "import sys; sys.modules['rclpy'] = None; from decision_core.cli.main import main; sys.exit(main())"
)


class Agent:
    """The SDK's client, for a test that is not async."""

    def __init__(self, portal, client):
        self._portal, self._client = portal, client

    def tools(self):
        return {tool.name: tool for tool in self._portal.call(self._client.list_tools).tools}

    def begin(self, name, arguments=None, *more):
        return self._portal.start_task_soon(self._client.call_tool, name, arguments, *more)

    def call(self, name, arguments=None):
        return fields(self.begin(name, arguments))


def fields(call):
    result = call.result(DEADLINE_S)
    assert json.loads(result.content[0].text) == result.structured_content
    codes = [reason["code"] for reason in result.structured_content.get("reasons", ())]
    return {**result.structured_content, "error": result.is_error, "codes": codes}


@contextmanager
def agent_of(*arguments, command=COMMAND, mode="auto"):
    server = mcp.StdioServerParameters(
        command=command[0], args=[*command[1:], "mcp", *arguments], env=dict(os.environ)
    )
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(mcp.Client(server, mode=mode)) as client,
    ):
        yield Agent(portal, client)


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    with running(tmp_path_factory.mktemp("mcp"), POLICY, sensors=False) as (gate, probe):
        probe.navigator = GoalController(probe, load_type(SKILLS["go"]["target"]["type"]), "navigate")
        probe.gate, probe.speech = gate, probe.record("speech", String)
        with agent_of("--namespace", gate.namespace, "--timeout", "20") as probe.agent:
            expect_served(probe, "navigate", "speech")
            set_door(probe, False)
            yield probe


@pytest.fixture
def probe(live):
    for seen in (live.navigator.goals, live.navigator.cancelled, live.speech):
        seen.clear()
    assert live.client.reset().ok
    return live


def approve(probe):
    ask = wait_for(probe.client.pending, "a question")[0]
    assert probe.client.approve(ask.ticket, ask.hash).ok


@pytest.mark.parametrize(
    ("command", "mode", "words"),
    [(COMMAND, "auto", "no gate"), ([sys.executable, "-c", WITHOUT_ROS], "legacy", "source ROS")],
    ids=["no gate", "no ROS"],
)
def test_without_a_gate_it_lists_the_default_skills_and_holds_every_call(command, mode, words):
    with agent_of("--namespace", "nobody_home", "--timeout", "0.1", command=command, mode=mode) as agent:
        tools = agent.tools()
        assert set(tools) == {"robot_status", "robot_act", "robot_preview", "robot_stop"}
        assert "handover" in tools["robot_act"].input_schema["properties"]["skill"]["enum"]
        for name in tools:
            answer = agent.call(name, {"skill": "move", "action": "Go"})
            assert (answer["verdict"], answer["outcome"], answer["error"]) == ("hold", None, True)
            assert words in answer["reasons"][0]["detail"]


def test_the_schemas_are_those_of_the_running_gates_skills_for_this_proposer(probe):
    schema = probe.agent.tools()["robot_act"].input_schema
    assert schema["properties"]["skill"]["enum"] == ["go", "say", "inspect"]
    jsonschema.validate(GO, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"skill": "go", "params": {"x_m": 9.5}}, schema)


def test_an_action_waits_for_the_operator_and_is_followed_to_its_end(probe):
    progress = []

    async def note(_, total, message):
        progress.append(message)

    call = probe.agent.begin("robot_act", GO, None, note)
    status = wait_for(lambda: (s := probe.agent.call("robot_status"))["waiting_for_operator"] and s)
    assert (status["waiting_for_operator"], status["facts"]) == (["Drive to 2.5 m"], {"door_shut": False})
    assert probe.client.pending()[0].hash[:8] not in json.dumps(status)
    approve(probe)
    goal = probe.navigator.expect_goal()
    wait_for(lambda: any(message.startswith("running") for message in progress), "progress")
    probe.navigator.end(goal)
    answer = fields(call)
    assert (answer["verdict"], answer["outcome"], answer["error"]) == ("allow", "succeeded", False)


@pytest.mark.parametrize(
    ("arguments", "verdict", "code", "missing"),
    [
        ({"skill": "inspect"}, "hold", "no_observation", ["shelf"]),
        ({**GO, "wait": False}, "hold", "needs_operator", []),
        ({"skill": "go", "params": {"x_m": "2"}}, "deny", "bad_parameter", []),
        ({"skill": "go", "params": {"x_m": 10**30}}, "deny", "bad_parameter", []),
        ({"skill": "fly"}, "deny", "undeclared_skill", []),
        ({"skill": "whisper", "params": {"text": "hi"}}, "deny", "not_authorised", []),
        ({**GO, "action": "Go\0 and more"}, "hold", "bad_parameter", []),
        *[
            ({**GO, key: "trusted"}, "hold", "bad_parameter", [])
            for key in ("proposer", "level", "observations", "preview")
        ],
    ],
)
def test_a_refusal_carries_its_reason_and_what_is_missing(probe, arguments, verdict, code, missing):
    answer = probe.agent.call("robot_act", arguments)
    assert (answer["verdict"], answer["missing"], answer["error"]) == (verdict, missing, True)
    assert code in answer["codes"]
    assert not probe.navigator.goals


def test_a_cancelled_call_cancels_its_goal(probe):
    call = probe.agent.begin("robot_act", GO)
    approve(probe)
    goal = probe.navigator.expect_goal()
    call.cancel()
    wait_for(lambda: probe.navigator.cancelled == [goal], "the cancellation")
    with pytest.raises(CancelledError):
        call.result()


def test_a_call_that_times_out_leaves_no_question_behind(probe):
    before = len(probe.decisions)
    with pytest.raises(mcp.MCPError, match="imed out"):
        probe.agent.begin("robot_act", GO, 1.0).result(DEADLINE_S)

    def held():
        """The end of the test before can still be on its way; that one was allowed."""
        return [r.code for d in probe.decisions[before:] if d.verdict == "hold" for r in d.reasons]

    wait_for(lambda: "cancelled" in held(), "its end")
    assert not probe.client.pending()


def test_the_agent_can_stop_the_robot_and_cannot_release_it(probe):
    call = probe.agent.begin("robot_act", GO)
    approve(probe)
    probe.navigator.expect_goal()
    assert probe.agent.call("robot_stop")["stop_latched"]
    answer = fields(call)
    assert (answer["outcome"], answer["error"], answer["codes"][0]) == ("stopped", True, "stop_latched")
    assert probe.agent.call("robot_reset")["error"]
    assert probe.agent.call("robot_act", GO)["codes"] == ["stop_latched"]


@pytest.mark.parametrize("how", ["end of input", "SIGTERM"])
def test_a_server_that_is_ended_cancels_its_goal_and_has_printed_only_the_protocol(probe, how):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "robot_act", "arguments": GO}},
    ]
    words = ["mcp", "--namespace", probe.namespace, "--proposer", "trusted", "--timeout", "20"]
    words += ["--ros-args", "--log-level", "rcl:=debug"]
    environment = {**os.environ, "RCUTILS_LOGGING_USE_STDOUT": "1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*COMMAND, *words], env=environment, text=True, **pipes) as server:
        for message in messages:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
        goal = probe.navigator.expect_goal()
        if how == "SIGTERM":
            server.send_signal(signal.SIGTERM)
            server.wait(DEADLINE_S)
        printed = server.communicate(timeout=DEADLINE_S)[0]
    wait_for(lambda: probe.navigator.cancelled == [goal], "the cancellation")
    assert {json.loads(line)["jsonrpc"] for line in printed.splitlines()} == {"2.0"}
    assert server.returncode == 0


def test_the_python_client_acts_previews_and_cancels_on_a_timeout(probe):
    gate = probe.client
    assert gate.preview("say", params={"text": "one"}, proposer="trusted").verdict == "allow"
    assert gate.act("say", params={"text": "two"}, proposer="trusted").outcome == "sent"
    assert wait_for(lambda: probe.speech) == [String(data="two")]
    late = gate.act("go", params={"x_m": 1}, timeout_s=0.05)
    assert (late.verdict, late.reasons[0].code, gate.pending()) == ("hold", "cancelled", [])


def test_a_preview_that_would_be_allowed_reaches_no_controller_under_a_reloaded_policy(probe):
    """It comes last, since it changes the policy."""
    probe.gate.write_policy(
        {**POLICY, "proposers": {"agent": {"level": "L1"}}, "skills": {"say": SKILLS["say"]}}
    )
    assert probe.client.reload().ok
    wait_for(lambda: list(probe.agent.call("robot_status")["skills"]) == ["say"], "the new skills")
    answer = probe.agent.call("robot_preview", {"skill": "say", "params": {"text": "one"}})
    assert (answer["verdict"], answer["outcome"], answer["error"]) == ("allow", None, False)
    assert probe.agent.call("robot_act", {"skill": "say", "params": {"text": "two"}})["outcome"] == "sent"
    assert wait_for(lambda: probe.speech) == [String(data="two")]
