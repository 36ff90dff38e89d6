"""What a user's controller is given, and what it can put in the trace."""

from dataclasses import dataclass, field

import numpy as np
import pytest
from support import SCRIPTED, Scripted, Stepper, make_loop

from superdex_ros.components import NotPerJoint, TransformRT
from superdex_ros.errors import InputError


@dataclass
class SpringObsv:
    dof_velocities: np.ndarray
    tool_jacobian: np.ndarray
    world_from_ee: TransformRT


@dataclass
class SpringTarget:
    root_from_target_ee: TransformRT
    target_twist: np.ndarray


class ToolSpring:
    """A spring on the tool, with a stiffness for each of its six axes."""

    @dataclass
    class Params:
        stiffness: NotPerJoint
        damping: NotPerJoint
        feed_forward: float = 1.0
        gates: list[float] = field(default_factory=list)

    def __init__(self, actor):
        self.signals = {}

    def set_params(self, params):
        self.params = params

    def reset(self):
        pass

    def compute_output(self, obsv: SpringObsv, target: SpringTarget):
        error = obsv.world_from_ee.error_to(target.root_from_target_ee)
        slip = self.params.feed_forward * target.target_twist - obsv.tool_jacobian @ obsv.dof_velocities
        wrench = self.params.stiffness * error + self.params.damping * slip
        self.signals = {"wrench": wrench, "lag": np.linalg.norm(error[:3])}
        return wrench @ obsv.tool_jacobian - obsv.dof_velocities


def spring(**params):
    usual = {"stiffness": [2000, 2000, 1500, 100, 100, 100], "damping": [150, 150, 150, 5, 5, 5], "gates": [1, 2]}
    return {"arm": {"type": "test_own_controllers:ToolSpring", "params": usual | params}}


def test_params_that_are_not_per_joint_arrive_as_they_were_typed_and_can_be_changed():
    loop = make_loop(controllers=spring())
    loop.set_params(0, {"arm": {"stiffness": [1, 2, 3, 4, 5, 6]}})
    params = loop.assembly.slots["arm"].spec.created.instance.params
    assert (params.stiffness.tolist(), list(params.gates)) == ([1, 2, 3, 4, 5, 6], [1, 2])
    with pytest.raises(InputError, match=r"params\.stiffness"):
        make_loop(controllers=spring(stiffness="high"))


def test_the_tools_reference_velocity_takes_out_the_lag_that_a_signal_shows(superdex_rig):
    lags = []
    for feed_forward in (0, 1):
        arm = superdex_rig("fr3", controllers=spring(feed_forward=feed_forward))
        arm.send_pose_goal([0.6, 0.0, 0.4])
        arm.advance(1)
        signals = arm.trace.signals
        assert signals["arm.wrench"].shape == (500, 6)
        lags.append(signals["arm.lag"][-1, 0])
    assert lags[1] < 0.01 < 0.02 < lags[0]


@pytest.mark.parametrize("signals", [{"a": "text"}, {"a": np.zeros(1000)}, {str(key): 0 for key in range(100)}])
def test_a_signal_that_a_trace_cannot_hold_is_a_fault_that_names_the_controller(monkeypatch, signals):
    monkeypatch.setattr(Scripted, "law", lambda controller, _: setattr(controller, "signals", signals) or [0] * 7)
    stepper = Stepper(controllers=SCRIPTED)
    assert stepper.step().command is None
    assert "'arm'" in stepper.loop.fault.reason
