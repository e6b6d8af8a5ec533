"""`decision-gate run`."""

from argparse import ArgumentParser, Namespace

from decision_core.cli.remote import needing_ros


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--policy", metavar="FILE", help="default: the shipped mobile_base.yaml")
    parser.add_argument("--state", metavar="DIR", help="the ledger's folder; default: under ROS_HOME")
    parser.add_argument("--journal", metavar="DIR", help="the journal's folder; default: in the state folder")
    parser.add_argument("--shadow", action="store_true", help="decide and record, but send nothing")
    parser.epilog = "Anything after --ros-args goes to ROS: a namespace, remappings and parameters."


def run(args: Namespace) -> int:
    with needing_ros():
        from decision_core.ros import node

    given = {
        name: value for name in ("policy", "state", "journal", "shadow") if (value := getattr(args, name))
    }
    return node.run(given, args.ros_args)
