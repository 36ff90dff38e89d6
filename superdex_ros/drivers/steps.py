"""The steps of a sequence of ROS requests, as plain data. `nodes/common/requests.py` carries them out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

_STRICT = 2  # SwitchController: switch all of them or none


@dataclass(frozen=True)
class Call:
    """A request to a service, or a goal for an action. The sequence ends if it fails."""

    purpose: str  # completes "could not ..."
    name: str
    type: str  # as in std_srvs/srv/Trigger
    request: Mapping[str, Any] = field(default_factory=dict)  # a nested message is a mapping too
    timeout_s: float = 10.0


@dataclass(frozen=True)
class Wait:
    """A pause until a condition holds. If it never does, the sequence ends with `failure`, unless that is empty."""

    condition: Callable[[], object]
    timeout_s: float
    failure: str = ""


Step = Call | Wait


def manager_call(purpose: str, manager: str, service: str, **request: Any) -> Call:
    """A call to the controller manager's service of this name, such as load_controller."""
    kind = service.title().replace("_", "")
    return Call(purpose, f"{manager}/{service}", f"controller_manager_msgs/srv/{kind}", request)


def switch_controllers(manager: str, verb: str, names: Sequence[str]) -> list[Step]:
    """The call that will "activate" or "deactivate" these controllers, if there are any."""
    if not names:
        return []
    request = {f"{verb}_controllers": list(names), "strictness": _STRICT, "timeout": {"sec": 5}}
    return [manager_call(f"{verb} {', '.join(names)}", manager, "switch_controller", **request)]
