import importlib.util
import json
import subprocess
import sys

import pytest
from support import ROOT

from superdex_ros.settings import profile_names


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("run fr4", "Did you mean 'fr3'"),
        ("run absent.yaml", "absent.yaml: No such file"),
        ("run absent.urdf", "absent.urdf: No such file"),
        ("run fr3 --goal fr3_joint1", "JOINT=VALUE"),
        ("run fr3 --goal fr3_joint1=0,5", "such as 0.5"),
        ("run fr3 --goal fr3_joint1=nan", "finite"),
        ("run fr3 --goal fr3_joint1=45", "outside the limits of fr3_joint1, [-2.7437, 2.7437]"),
        ("run fr3 --goal joint1=0", "Did you mean 'fr3_joint1'"),
        ("run fr3 --pose 1 2", "--pose takes X Y Z"),
        ("run fr3 --duration 0", "--duration 0 must be above 0"),
        ("run fr3 --duration nan", "--duration nan"),
        ("run fr3 --goal-rate 600", "must be at most the control rate"),
        ("run fr3 --control-rate 1e9", "must be at most 5000"),
        ("run fr3 --actions a.csv", "takes no actions"),
        ("run fr3 --observe a=1", "names no policy"),
        ("run fr3 --view", "needs a display"),
        ("explain absent.mcap", "absent.mcap: No such file"),
        (f"replay {ROOT}/LICENSE", "not a superdex_ros trace"),
        (f"check {ROOT}/config/models/fr3.urdf --parameters p.yaml", "only a description"),
    ],
)
def test_bad_input_gets_one_message_and_status_2(cli, monkeypatch, arguments, cause):
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    status, output, errors = cli(*arguments.split())
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert cause in errors


def test_a_fault_gives_status_1_and_leaves_the_flight_recording(run_json, cli, write, ros_home):
    result = run_json(write("flaky.yaml", "extends: fr3\ncontrollers: {arm: {type: 'support:Flaky'}}"))
    assert "out of</b> luck" in result["fault"]
    assert result["trace"].startswith(str(ros_home))
    assert json.loads(cli("explain", result["trace"], "--json")[1])["layer"] == "controller"


def test_the_digest_repeats_and_depends_on_the_commands(run_json):
    digests = [
        run_json("fr3", "--goal", f"fr3_joint1={goal}", "--duration", 0.5)["command_digest"]
        for goal in (0.1, 0.1, 0.1001)
    ]
    assert digests[0] == digests[1] != digests[2]


def test_the_summary_of_a_pose_goal(cli):
    status, output, _ = cli("run", "fr3_osc", "--pose", 0.45, "-1e-3", 0.55, "--duration", 2)
    start, goal, final = map(float, next(line for line in output.splitlines() if line.startswith("tool x")).split()[2:])
    assert (status, start, goal, final) == pytest.approx((0, 0.307, 0.45, 0.45), abs=0.005)


@pytest.mark.parametrize("profile", profile_names())
def test_init_of_a_profile_is_the_same_robot(profile, cli, run_json, write):
    config = write("copy.yaml", cli("init", profile)[1])
    goal = ("--pose", 0.4, 0.1, 0.45, "--duration", 0.3)
    assert run_json(config, *goal)["command_digest"] == run_json(profile, *goal)["command_digest"]


@pytest.mark.parametrize(
    ("missing", "code", "remedy"),
    [
        (
            "rclpy",
            "from superdex_ros.cli.main import main; sys.exit(main(['run', 'fr3', '--ros']))",
            "source its setup.bash",
        ),
        ("rclpy", "import runpy; runpy.run_module('superdex_ros.nodes.controller')", "source its setup.bash"),
        (
            "onnxruntime",
            f"from superdex_ros.cli.main import main; sys.exit(main(['run', '{ROOT}/examples/reach/robot.yaml']))",
            "pip install onnxruntime",
        ),
    ],
)
def test_something_missing_gets_one_line_that_says_what_to_install(missing, code, remedy):
    hide = f"sys.modules[{missing!r}] = None; " if importlib.util.find_spec(missing) else ""
    done = subprocess.run([sys.executable, "-c", f"import sys; {hide}{code}"], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode
    assert done.stderr.count("\n") == 1
    assert remedy in done.stderr
