"""A slow gripper, the wrench and the guide mode, on free-running nodes."""

import time
from contextlib import closing

from geometry_msgs.msg import WrenchStamped
from sensor_msgs.msg import JointState
from test_free_running import start

from superdex_ros.monitor.link import MonitorLink
from superdex_ros.monitor.model import MonitorModel


def test_the_hand_has_its_own_topic_and_the_arm_is_limp_only_while_the_monitor_lives(bench):
    _, controller = start(bench, {"extends": "fr3_hand", "modes": None})
    arm, fingers = bench.positions(), bench.positions("franka_gripper/joint_states")
    wrenches = bench.listen(WrenchStamped, "controller/wrench")
    bench.publish("controller/gripper_goal", JointState(position=[0.75]))
    bench.wait(lambda: abs(fingers.get("fr3_finger_joint1", 0) - 0.03) < 0.001 and wrenches and arm)
    assert "fr3_finger_joint1" not in arm

    model, loop = MonitorModel(), controller.runtime.loop
    with closing(MonitorLink(bench.probe, model)) as link:
        bench.wait(lambda: model.view(time.monotonic()).facts.get("Gripper") == "75% open, not holding")
        bench.wait(lambda: loop.mode.name == "guide" or link.set_mode("guide") or bench.idle(0.3))
        bench.wait(lambda: controller.get_parameter("mode").value == "guide")
    bench.wait(lambda: controller.get_parameter("mode").value == loop.mode.name == "default")
