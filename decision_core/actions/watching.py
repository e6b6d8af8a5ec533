"""S1's watch over the scene, from the moment that a review begins until the action ends."""

from decision_core import limits
from decision_core.actions.judgement import joint_parts, judges_whole, single_parts, whole_part
from decision_core.actions.state import Attempt, Proposal, Watch
from decision_core.reasons import Code, Reason
from decision_core.review import Finding
from decision_core.world.scene import Change
from decision_core.world.world import World


def note(world: World, proposal: Proposal, attempt: Attempt, change: Change) -> None:
    """Before dispatch, S1 must clear a subject both before and after its change; in motion, only after."""
    question, running = attempt.question, proposal.run is not None
    sides = [seen for seen in ([change.after] if running else [change.before, change.after]) if seen]
    if not sides:
        return
    subject = sides[0].subject
    if not running and len(sides) == 1:
        proposal.disturb(Reason(Code.SCENE_CHANGED, subject, "it appeared" if change.after else "it went"))
    elif len(attempt.watches) >= limits.UNJUDGED_CHANGES:
        proposal.disturb(Reason(Code.UNJUDGED, subject, "the scene changes faster than S1 judges it"))
    else:
        scene = world.scene.seen()
        if judges_whole(world.policy):
            parts = [whole_part(question, question.observations if not running else scene)]
            parts.append(whole_part(question, scene))
        else:
            parts = [part for seen in sides for part in single_parts(question, seen)]
            parts += joint_parts(question, [seen for seen in scene if seen.subject not in attempt.doubted])
        attempt.watches.append(Watch(subject, tuple(parts), world.clock.steady_s))


def settle(world: World, proposal: Proposal, attempt: Attempt) -> None:
    """Drops the changes that S1 has judged. One that it did not clear advances the epoch."""
    waiting = []
    for watch in attempt.watches:
        results = world.judge(watch.parts)
        for part, result in zip(watch.parts, results, strict=True):
            if isinstance(result, Reason):
                proposal.disturb(Reason(Code.SCENE_CHANGED, watch.subject, result.detail))
                break
            if isinstance(result, Finding) and not result.clears:
                said = f': "{part.observations[0][1]}"' if len(part.observations) == 1 else ""
                found = f"{result.label} {result.family}".strip()
                proposal.disturb(
                    Reason(Code.SCENE_CHANGED, watch.subject, f"S1 did not clear it ({found}){said}")
                )
                break
        else:
            if None in results:
                waiting.append(watch)
            elif proposal.run is None and watch.subject not in attempt.carried:
                attempt.carried.append(watch.subject)
    attempt.watches = waiting
