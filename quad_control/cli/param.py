"""`quad param`: what `ros2 param` does, without a ROS installation."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from quad_control.cli.common import add_json, add_namespace, need_ros, show
from quad_control.core.errors import InputError, unknown

# Saved, these would set something going, or switch a guard off, in every later flight.
ACTIONS = ("autotune", "events", "guard_gains")
TAKES = {"list": "NODE", "get": "NODE NAME", "set": "NODE NAME VALUE", "save": "NODE [FILE]"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "action", choices=TAKES, help="; ".join(f"{action} {takes}" for action, takes in TAKES.items())
    )
    parser.add_argument("node", metavar="NODE")
    parser.add_argument("name", metavar="NAME", nargs="?", help="for save, the file; by default NODE.yaml")
    parser.add_argument("value", metavar="VALUE", nargs="?")
    add_namespace(parser)
    add_json(parser)


def run(arguments: Namespace) -> int:
    need_ros()
    from quad_control.core.parameter_files import NOT_OURS
    from quad_control.nodes.remote import connected
    from quad_control.stack.session import NODES

    action, name, value = arguments.action, arguments.name, arguments.value
    namespace, _, node = arguments.node.lower().rpartition("/")
    given = 1 + (name is not None) + (value is not None)
    if given != len(TAKES[action].split()) and (action, given) != ("save", 1):
        raise InputError(f"quad param {action} takes {TAKES[action]}")
    if node not in NODES:
        raise unknown("node", node, NODES)
    with connected(arguments.node[: len(namespace)] or arguments.namespace) as remote:
        parameters = remote.parameters(node)
        present = parameters.values()
        if action in ("get", "set") and (name := name.lower()) not in present:
            raise unknown("parameter", name, present)
        if action == "set":
            parameters.set(name, value)
            present = parameters.values()
    own = {key: value for key, value in present.items() if not key.startswith(NOT_OURS)}
    if action == "save":
        path = _save(Path(name or f"{node}.yaml"), node, {key: own[key] for key in own if key not in ACTIONS})
        show(arguments, {"file": str(path)}, f"saved to {path}")
    elif action == "list":
        show(arguments, own, "\n".join(f"{key}: {value}" for key, value in own.items()))
    else:
        show(
            arguments,
            {name: present[name]},
            f"{name}: {present[name]}" if action == "set" else str(present[name]),
        )
    return 0


def _save(wanted: Path, node: str, values: dict) -> Path:
    from quad_control.core.files import unused, write_atomic
    from quad_control.core.parameter_files import parameters_text

    try:
        write_atomic(path := unused(wanted.expanduser()), parameters_text({node: values}))
    except OSError as error:
        raise InputError(f"cannot write {wanted}: {error.strerror}") from None
    return path
