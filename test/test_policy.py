import numpy as np
import pytest
from support import FR3, MS, chain_urdf, make_loop, save_onnx, vendor_file

from superdex_ros.errors import InputError, Refused
from superdex_ros.policy.policy import Policy
from superdex_ros.policy.scheduler import Scheduler, at_once
from superdex_ros.runtime.robot_info import RobotInfo
from superdex_ros.runtime.runtime import JointSample


class Probe:
    """A loop's policy, which is given states by hand. It keeps the last observation, joined."""

    def __init__(self, loop):
        self.policy = Policy(loop.settings, RobotInfo.of(loop, is_lockstep=True), None)
        self.scheduler = Scheduler(self.policy, at_once)

    @property
    def observation(self):
        return self.policy.model._feed["obs"].ravel()

    def act(self, now_ns, start, position, velocity):
        action = self.scheduler.on_observation(now_ns, start, JointSample(now_ns, position, velocity, velocity))
        if not hasattr(action, "values"):
            raise Refused(self.scheduler.problem)
        return action.values


def policy_with(tmp_path, width, observations, recurrent=False, **overrides):
    file = save_onnx(tmp_path / "p.onnx", np.eye(width, 7), recurrent=recurrent)
    loop = make_loop("fr3_joint_actions", policy={"file": file, "observations": observations}, **overrides)
    return Probe(loop), loop.robot.home


def test_observations_are_clipped_then_scaled_with_their_history_oldest_first(tmp_path):
    observations = {
        "q": {
            "source": "joint_position",
            "joints": ["fr3_joint4", "fr3_joint1"],
            "max": 0.15,
            "scale": 10,
            "history": 2,
        },
        "v": {"source": "joint_velocity", "joints": FR3[:1]},
        "last": {"source": "last_action"},
    }
    policy, home = policy_with(tmp_path, 12, observations)
    for _ in range(2):
        first = policy.act(0, "", home + 0.1, np.ones(7))
        assert policy.observation == pytest.approx([1, 1, 1, 1, 1, *[0] * 7])
        policy.act(0, "", home + [0.2, 0, 0, 0, 0, 0, 0], np.zeros(7))  # noqa: RUF005
        assert policy.observation == pytest.approx([1, 1, 0, 1.5, 0, *first])
        policy.scheduler.reset()


def test_tool_pose_in_the_order_of_training_and_with_the_encoder_bias(tmp_path):
    observations = {"pose": {"source": "tool_pose", "quaternion": "wxyz"}, "q": {"source": "joint_position"}}
    bias = {"parts": {"arm": {"encoder_bias": {"fr3_joint1": 0.01}}}}
    policy, home = policy_with(tmp_path, 14, observations, actions=bias)
    policy.act(0, "", home - np.eye(7)[0] * 0.01, np.zeros(7))
    assert np.abs(policy.observation) == pytest.approx([0.3069, 0, 0.5903, 0, 0.9239, 0.3827, 0, *[0] * 7], abs=1e-4)


def test_recurrent_state_is_carried_and_reset(tmp_path):
    policy, home = policy_with(tmp_path, 7, {"v": {"source": "joint_velocity"}}, recurrent=True)
    for start in ("start 1", "start 2"):
        assert [policy.act(0, start, home, np.zeros(7))[0] for _ in range(3)] == pytest.approx([0.01, 0.02, 0.03])


def test_the_policy_is_reset_with_the_loop(superdex_rig, tmp_path):
    file = save_onnx(tmp_path / "p.onnx", np.zeros((7, 7)), recurrent=True)
    arm = superdex_rig("fr3_joint_actions", policy={"file": file, "observations": {"q": {"source": "joint_position"}}})
    arm.start_policy()
    arm.advance(0.3)
    arm.stop()
    arm.advance(0.5)
    arm.recover()
    arm.advance(0.1)
    arm.reset()
    arm.advance(0.1)
    counts = [round(100 * row["input"]["values"][0]) for row in arm.trace.arrivals if row["accepted"]]
    assert counts == [*range(1, 10), 1, 2, 3, 1, 2, 3]


def test_the_policy_sees_the_velocity_that_the_loop_estimates(superdex_rig, tmp_path):
    file = save_onnx(tmp_path / "p.onnx", np.full((7, 7), 1e-9), recurrent=True)
    arm = superdex_rig(
        "fr3_joint_actions",
        policy={"file": file, "observations": {"v": {"source": "joint_velocity"}}},
        sensors={"estimate": {"type": "VELOCITY_ESTIMATOR"}},
        state={"velocity_from": "estimate"},
    )
    arm.start_policy()
    arm.advance(0.5)
    arm.run_until(lambda: arm.session.goal_is_due)
    estimated = arm.loop.measurement.motion[1]
    arm.advance(0.002)
    assert abs(estimated).min() > 0.01
    assert np.array_equal(arm._policy.policy.model._feed["obs"][0], estimated.astype(np.float32))


def test_there_is_no_action_without_fresh_finite_inputs(tmp_path):
    observations = {"v": {"source": "joint_velocity"}, "goal": {"source": "topic", "topic": "goal", "size": 2}}
    policy, home = policy_with(tmp_path, 9, observations)

    def refusal(now, velocity=0.0):
        with pytest.raises(Refused) as raised:
            policy.act(now, "", home, np.full(7, velocity))
        return str(raised.value)

    assert "'goal' on goal is missing" in refusal(0)
    with pytest.raises(InputError, match="needs 2 finite values"):
        policy.policy.observer.receive(0, "goal", [1, 2, 3])
    policy.policy.observer.receive(0, "goal", [1, 2])
    assert "'goal' on goal is stale" in refusal(600 * MS)
    assert "'v' is not finite" in refusal(0, np.nan)


def test_widths_that_do_not_match_the_network_are_listed(tmp_path):
    with pytest.raises(InputError, match=r"give 7 values \(v 7\), and the network takes 9"):
        policy_with(tmp_path, 9, {"v": {"source": "joint_velocity"}})


def save_viewer(path, kind, shape):
    """A chunk of 4 rows, in which every action is the mean of the picture's first channel or row, plus the joints."""
    onnx = pytest.importorskip("onnx")
    helper, floats = onnx.helper, onnx.TensorProto.FLOAT
    constants = {"zero": np.array([0]), "rows": np.zeros((1, 4, 7), np.float32)}
    nodes = [
        helper.make_node("Cast", ["eye"], ["floats"], to=floats),
        helper.make_node("Gather", ["floats", "zero"], ["first"], axis=1),
        helper.make_node("ReduceMean", ["first"], ["mean"], keepdims=0),
        helper.make_node("Sum", ["mean", "state", "rows"], ["actions"]),
    ]
    inputs = [helper.make_tensor_value_info("eye", getattr(onnx.TensorProto, kind), shape)]
    inputs.append(helper.make_tensor_value_info("state", floats, ["batch", 7]))
    outputs = [helper.make_tensor_value_info("actions", floats, [1, 4, 7])]
    tensors = [onnx.numpy_helper.from_array(value, name) for name, value in constants.items()]
    graph = helper.make_graph(nodes, "policy", inputs, outputs, tensors)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8), path)
    return str(path)


def viewing_rig(superdex_rig, file, camera="eye"):
    eye = {"type": "SENSOR_CAMERA", "link": "fr3_link8", "params": {"image_width": 16, "image_height": 8}}
    policy = {"file": file, "observations": {"q": {"source": "joint_position"}, camera: {"source": "image"}}}
    return superdex_rig("fr3_joint_actions", sensors={camera: eye}, policy=policy)


@pytest.mark.parametrize(("kind", "shape"), [("FLOAT", [1, 3, 8, 16]), ("UINT8", [1, 8, 16, 3])])
def test_a_network_sees_an_image_as_its_input_takes_it_and_gives_a_chunk(superdex_rig, tmp_path, kind, shape):
    arm = viewing_rig(superdex_rig, save_viewer(tmp_path / "p.onnx", kind, shape))
    image = arm.image("eye")
    arm.start_policy()
    arm.advance(0.002)
    expected = image[..., 0].mean() / 255 if kind == "FLOAT" else image[0].mean()
    assert np.array(arm.trace.arrivals[0]["input"]["rows"]) == pytest.approx(np.full((4, 7), expected), rel=1e-5)


def test_an_image_that_fits_no_input_is_refused(superdex_rig, tmp_path):
    file = save_viewer(tmp_path / "p.onnx", "FLOAT", [1, 3, 16, 8])
    with pytest.raises(InputError, match=r"shape \(8, 16, 3\), and the network's input eye has \(1, 3, 16, 8\)"):
        viewing_rig(superdex_rig, file).start_policy()
    with pytest.raises(InputError, match="inputs are eye, state, and these are q, wrist"):
        viewing_rig(superdex_rig, file, "wrist").start_policy()


def mjlab_loop(tmp_path, metadata, **policy):
    export = {
        "joint_names": ",".join(FR3),
        "default_joint_pos": "0.100,-0.700,0.000,-2.300,0.000,1.500,0.700",
        "joint_stiffness": ",".join(["80.000"] * 7),
        "joint_damping": ",".join(["5.000"] * 7),
        "action_scale": "0.5",
        "observation_names": "joint_pos",
        "observation_terms_scale": "2.000",
        "observation_terms_clip": "-1.000;1.000",
        "observation_terms_history_length": "2.000",
    }
    file = save_onnx(tmp_path / "p.onnx", np.eye(14, 7), export | metadata)
    return make_loop(
        policy={"file": file, "rate": 50, "observations": {"joint_pos": {"source": "joint_position"}}} | policy
    )


def test_mjlab_metadata_sets_the_action_the_observations_and_the_gains(tmp_path):
    loop = mjlab_loop(tmp_path, {})
    settings = loop.settings
    assert loop.assembly.gains()["arm"] == {"kp": [80] * 7, "kd": [5] * 7}
    assert (settings.rates.goal, settings.actions.interpolation, settings.actions.parts["joint_pos"].scale) == (
        50,
        "hold",
        0.5,
    )
    assert loop.robot.home[0] == 0.1
    policy = Probe(loop)
    policy.act(0, "", loop.robot.home + np.eye(7)[0] * 1.5, np.zeros(7))
    assert policy.observation.tolist() == [2, 0, 0, 0, 0, 0, 0] * 2


WRONG = {"joint_stiffness": ",".join(["1.000"] * 7), "joint_damping": ",".join(["-0.000"] * 7)}


@pytest.mark.parametrize(
    ("metadata", "cause"),
    [
        (
            {"observation_terms_history_length": "3", "observation_terms_flatten_history_dim": "0.000"},
            "keeps its history as a dimension",
        ),
        (WRONG, "stiffness 1 and damping 0 for fr3_joint1 are what mjlab wrongly exports"),
        ({"joint_stiffness": ",".join(["5.000"] * 7)}, "wrongly exports"),
        ({"joint_names": ",".join([*FR3, "finger"])}, "policy.joints: which 7 of"),
        ({"action_scale": "1,2"}, "policy.joints|2 entries"),
        ({"default_joint_pos": "a,b"}, "not a list of numbers"),
    ],
)
def test_metadata_that_is_wrong_or_ambiguous_is_refused(tmp_path, metadata, cause):
    with pytest.raises(InputError, match=cause):
        mjlab_loop(tmp_path, metadata)


def test_wrong_gains_can_be_replaced_by_the_configs(tmp_path):
    assert mjlab_loop(tmp_path, WRONG, gains="config").assembly.gains()["arm"]["kp"][0] == 600


@pytest.mark.parametrize("interface", ["effort", "position"])
def test_mjlabs_real_export_asks_for_what_it_lacks_and_then_runs(cli, run_json, write, interface):
    joints = [*(f"joint{number}" for number in range(1, 7)), "left_finger"]
    urdf = chain_urdf([*joints, "right_finger"]).replace(
        "</joint></robot>", '<mimic joint="left_finger" multiplier="-1"/></joint></robot>'
    )
    config = {
        "description": str(write("yam.urdf", urdf)),
        "gravity": "firmware",
        "armature": 0.2,
        "limits": {"tracking_error": 3},
        "drivers": {"arm": {"interface": interface, "p": 20, "d": 1}},
        "policy": {"file": str(vendor_file("mjlab/mjlab_yam_untrained.onnx"))},
    }
    status, _, errors = cli("run", write("yam.yaml", config))
    assert status == 2
    for key in (
        "policy.rate",
        "policy.joints",
        *(f"policy.observations.{name}.source" for name in ("joint_pos", "ee_to_cube", "actions")),
    ):
        assert key in errors

    observations = {name: {"source": "topic", "topic": name, "size": 3} for name in ("ee_to_cube", "cube_to_goal")}
    observations |= {
        "joint_pos": {"source": "joint_position"},
        "joint_vel": {"source": "joint_velocity"},
        "actions": {"source": "last_action"},
    }
    config["policy"] |= {"rate": 50, "joints": joints, "observations": observations}
    result = run_json(
        write("yam.yaml", config),
        "--observe",
        "ee_to_cube=0.1,0,0",
        "--observe",
        "cube_to_goal=0,0,0.2",
        "--duration",
        1,
    )
    assert (result["fault"], result["goal_steps"], result["inputs_dropped"]) == (None, 50, 0)
    assert abs(result["final_position"]["joint6"]) > 0.01
