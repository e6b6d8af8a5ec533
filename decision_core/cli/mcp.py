"""`decision-gate mcp`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from decision_core.cli import remote
from decision_core.storage.policy_file import load_policy, shipped


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--policy",
        type=Path,
        metavar="FILE",
        help="gives the skills until the gate's own policy is heard (default: service_robot.yaml)",
    )
    parser.add_argument(
        "--proposer", default="agent", metavar="NAME", help="who the agent is in the policy (default: agent)"
    )
    parser.add_argument(
        "--act-timeout",
        type=remote.seconds,
        default=900.0,
        metavar="S",
        help="a proposal that has not ended by then is cancelled (default: 900)",
    )
    remote.add_arguments(parser)
    parser.set_defaults(timeout=3.5)  # Fast DDS announces a participant every 3 s


def run(args: Namespace) -> int:
    policy = load_policy(args.policy or shipped("service_robot.yaml"))
    import asyncio

    from decision_core.mcp.robot import Robot
    from decision_core.mcp.server import AgentServer

    robot = Robot(lambda: remote.connect(args), policy, args.proposer, args.timeout, args.act_timeout)
    asyncio.run(AgentServer(robot).serve())
    return 0
