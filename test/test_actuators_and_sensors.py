import json
import math
from dataclasses import dataclass

import numpy as np
import pytest
from support import DATA, FR3, Stepper, make_loop

from superdex_ros.components import ActuatorObsv, ActuatorTarget
from superdex_ros.components.actuators import ACTUATORS
from superdex_ros.components.sensors import SENSORS
from superdex_ros.components.sensors.joints import JointSensorObsv
from superdex_ros.errors import InputError
from superdex_ros.sim.camera import Renderer

DT = 0.001


def actuator(kind, **params):
    made = ACTUATORS[kind](None, json.dumps(params))
    return made, lambda effort, velocity=0.0: made.compute_effort(ActuatorObsv(velocity, DT), ActuatorTarget(effort))


def test_gear_ratio_saturates():
    _, deliver = actuator("GEAR_RATIO", ratio=50, effort_limit=80)
    assert [deliver(effort) for effort in (1, -1.5, 2, -2)] == [50, -75, 80, -80]


@pytest.mark.parametrize(
    ("asked", "velocity", "delivered"),
    [(3, 0, 3), (99, 0, 6), (99, 10, 5), (99, 20, 0), (99, 24, -2), (99, 99, -6), (-99, 10, -6), (-99, -10, -5)],
)
def test_dc_motor_follows_its_curve(asked, velocity, delivered):
    _, deliver = actuator("DC_MOTOR", stall_effort=10, no_load_velocity=20, effort_limit=6)
    assert deliver(asked, velocity) == pytest.approx(delivered)


def test_friction_opposes_motion():
    _, deliver = actuator("FRICTION", coulomb=2, viscous=0.5)
    assert [deliver(5, velocity) for velocity in (0, 2, -2, 0.05)] == pytest.approx(
        [5, 2, 8, 5 - 2 * math.tanh(1) - 0.025]
    )


def test_lag_is_a_delayed_exponential_and_resets():
    lag, deliver = actuator("LAG", time_constant=0.02, delay=0.005)
    expected = 3 * (1 - np.exp(-np.maximum(DT * np.arange(1, 101) - 0.005, 0) / 0.02))
    for _ in range(2):
        np.testing.assert_allclose([deliver(3) for _ in range(100)], expected, atol=1e-12)
        lag.reset()


def test_thermal_derates_when_the_closed_form_says():
    _, deliver = actuator("THERMAL", continuous_effort=10, peak_effort=30, time_constant=2)
    efforts = np.array([deliver(99) for _ in range(10_000)])
    assert np.argmax(efforts < 30) * DT == pytest.approx(-2 * math.log(1 - 0.8 / 9), abs=DT)
    assert efforts[-1] == pytest.approx(10, abs=1e-6)


def test_a_plant_actuator_changes_what_is_delivered_and_not_what_is_sent(superdex_rig):
    weak = {"motor": {"type": "GEAR_RATIO", "joint": "fr3_joint1", "params": {"effort_limit": 1.5}}}
    arm = superdex_rig("fr3", actuators=weak)
    arm.send_joint_goal(fr3_joint1=1)
    arm.advance(0.2)
    assert arm.plant.effort[0] == 1.5
    assert arm.trace.steps["command_effort"][-1, 0] > 10


def test_a_command_actuator_changes_what_is_sent():
    gear = {"gear": {"type": "GEAR_RATIO", "joint": "fr3_joint2", "where": "command", "params": {"ratio": 0.5}}}
    stepper = Stepper(actuators=gear)
    stepper.step()
    stepper.position += 0.001
    assert stepper.step().command.effort[:2] == pytest.approx([-0.6, -0.3])


@pytest.mark.parametrize("kind", ["FRICTION", "LAG"])
def test_models_of_the_hardware_are_refused_in_the_command_path(kind):
    with pytest.raises(InputError, match="count it twice"):
        make_loop(actuators={"a": {"type": kind, "joint": "fr3_joint1", "where": "command"}})


def test_encoder_has_bias_resolution_and_seeded_noise():
    coarse = SENSORS["JOINT_ENCODER"](None, '{"bias": [0.1, 0.1], "resolution": [0.25, 0]}')
    assert coarse.compute_signal(JointSensorObsv(np.array([0.3, 0.3]))) == pytest.approx([0.5, 0.4])
    noisy = SENSORS["JOINT_ENCODER"](None, '{"noise": [0.01]}')
    readings = [noisy.compute_signal(JointSensorObsv(np.zeros(1)))[0] for _ in range(5000)]
    assert np.std(readings) == pytest.approx(0.01, rel=0.05)
    noisy.reset()
    assert noisy.compute_signal(JointSensorObsv(np.zeros(1)))[0] == readings[0]


def test_an_encoder_in_the_plant_offsets_where_the_arm_ends(superdex_rig):
    encoder = {"encoder": {"type": "JOINT_ENCODER", "link": "fr3_link1", "params": {"bias": 0.02}}}
    arm = superdex_rig("fr3", sensors=encoder, sim={"position_from": "encoder"})
    arm.send_joint_goal(fr3_joint1=0.2, fr3_joint3=0.2)
    arm.advance(2)
    assert [arm.position[name] for name in ("fr3_joint1", "fr3_joint3")] == pytest.approx([0.18, 0.2], abs=0.002)


def test_velocity_estimator_has_a_first_order_response():
    estimator = SENSORS["VELOCITY_ESTIMATOR"](None, '{"cutoff": 10}')
    time = DT * np.arange(100)
    estimates = [estimator.compute_signal(JointSensorObsv(np.array([2 * t]), DT))[0] for t in time]
    np.testing.assert_allclose(estimates, 2 * (1 - np.exp(-2 * np.pi * 10 * time)), atol=1e-9)


def test_missing_velocities_are_refused_by_name_or_estimated_by_choice(superdex_rig):
    faults = {"faults": [{"kind": "nan_velocity"}]}
    assert "velocity of fr3_joint1 is nan" in superdex_rig("fr3", sim=faults).run_until_fault()
    arm = superdex_rig(
        "fr3", sim=faults, sensors={"speed": {"type": "VELOCITY_ESTIMATOR"}}, state={"velocity_from": "speed"}
    )
    arm.send_joint_goal(dict.fromkeys(FR3[::2], 0.3))
    arm.run_until(arm.at_goal, 3)


@dataclass
class ListenerObsv:
    wrist: np.ndarray


class Listener:
    def __init__(self, actor):
        self.heard = None

    def reset(self):
        pass

    def compute_output(self, obsv):
        self.heard = obsv.wrist
        return np.zeros(7)


WRIST = {"wrist": {"type": "WRIST_WRENCH", "link": "fr3_link8", "topic": "wrench"}}


def test_a_controller_reads_the_wrist_wrench_in_the_links_frame(superdex_rig):
    arm = superdex_rig("fr3", sensors=WRIST, controllers={"ear": {"type": f"{__name__}:Listener", "add": True}})
    arm.inject("push", force=[3, -2, 5], start=0.1)
    arm.advance(1)
    force = arm.tool_pose.rotation_matrix() @ arm.loop.mode.controllers[1].spec.created.instance.heard[:3]
    assert force == pytest.approx([3, -2, 5], abs=0.01)


def test_a_field_that_nothing_provides_is_refused():
    with pytest.raises(InputError, match="ListenerObsv has an unknown field 'wrist'"):
        make_loop(controllers={"arm": {"type": f"{__name__}:Listener"}})


def test_a_users_law_moves_a_servo_by_its_wrist_sensor(superdex_rig):
    arm = superdex_rig(DATA / "own_servo_law/robot.yaml")
    start = arm.tool_pose.translation
    arm.advance(4)
    assert arm.tool_pose.translation - start == pytest.approx([0.05, 0, 0], abs=0.005)


def test_a_camera_sees_the_arm_where_its_intrinsics_say(superdex_rig):
    params = {"image_width": 80, "image_height": 60, "look_at": [0.3, 0, 0.62], "fov_vertical_deg": 20}
    arm = superdex_rig(
        "fr3", sensors={"eye": {"type": "SENSOR_CAMERA", "pose": {"translation": [1.5, 0, 0.62]}, "params": params}}
    )
    renderer = Renderer(arm.plant.model, "eye", arm.session.sim.cameras["eye"].params)
    before = renderer.render(arm.plant.data.qpos).astype(int)
    arm.send_joint_goal(fr3_joint1=0.4)  # toward +y, which is to the right for this camera
    arm.advance(1)
    after = renderer.render(arm.plant.data.qpos).astype(int)
    renderer.close()

    def flange_column(image):  # the darkest thing in the middle rows
        return np.flatnonzero((image[26:30].max(axis=2) < 60).any(axis=0)).max() - 39.5

    assert before.shape == (60, 80, 3)
    focal = 30 / math.tan(math.radians(10))
    assert flange_column(after) - flange_column(before) == pytest.approx(focal * 0.307 * math.sin(0.4) / 1.2, abs=4)
