"""Same events, same decisions."""

from msgspec import msgpack

from decision_core import events as ev
from decision_core.effects import AskOperator, Dispatch
from decision_core.engine import Engine
from decision_core.policy.root import Policy
from support.policies import arm


def eventful_run():
    gate = arm("odd", rules={"slip": {"when": "hazard.person_in_path and door", "then": "deny"}})
    gate.facts(door=False)
    gate.see("hall", "empty", lifetime_s=2)
    gate.propose("fetch", "look")
    gate.see("hall", "still empty", lifetime_s=2)
    ask = gate.of(AskOperator)[0]
    gate.send(ev.OperatorAnswered(ask.ticket, ask.hash, True))
    command = gate.of(Dispatch)[0].command
    gate.send(ev.ControllerReported(command, ev.Progress.ACCEPTED))
    gate.wait(0.2)
    gate.see("hall", "a person")
    gate.send(ev.ControllerReported(command, ev.Progress.CANCELLED))
    gate.propose("look", request="second")
    return gate


def test_recorded_events_give_the_same_effects_from_any_saved_state():
    gate = eventful_run()
    policy = Policy.model_validate_json(gate.policy.to_json())
    engine = Engine(policy)
    for event, effects in gate.steps:
        engine = Engine(policy, engine.save())
        assert engine.step(msgpack.decode(msgpack.encode(event), type=ev.Event)) == effects
    assert engine.save() == gate.engine.save()
