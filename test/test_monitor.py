import os
import time

import pytest
from support import make_loop

from superdex_ros.monitor.model import Diagnostic, MonitorModel
from superdex_ros.motion.status import GoalStatus
from superdex_ros.runtime.robot_info import RobotInfo
from superdex_ros.runtime.status import ControllerStatus, GoalReport


def tell(model, state="active", fault="", now=0.0, node="left/controller"):
    timing = {
        "control rate configured (Hz)": "500",
        "control rate measured (Hz)": "498.72",
        "control period p99 (ms)": "2.1",
    }
    for part, values in {
        "lifecycle": {"state": state},
        "loop": {"saturation j1": "0.25", "inputs": "9", "inputs dropped": "2"},
        "timing": timing,
        "state": {"age (ms)": "0.84", "rate (Hz)": "999.6"},
        "clearance": {"first": "hand", "second": "table", "distance (m)": "0.0423"},
    }.items():
        model.on_diagnostic(f"{node}: {part}", Diagnostic(True, state, values, now))
    goals = (GoalReport(GoalStatus(4, "blocked", "it is out of reach"), ""), GoalReport(GoalStatus(5, "refused"), ""))
    model.on_status(node, ControllerStatus("running", "soft", "stale" if fault else "", fault, 0, False, goals))
    for value, topic in enumerate(("goal", "reference", "measured", "command")):
        model.on_joints(node, topic, ["j1", "finger"], [value, 0.5], now)
    return model


def test_the_view_of_a_running_controller():
    model = MonitorModel()
    model.on_diagnostic("left/sim: lifecycle", Diagnostic(True, "active", {"state": "active"}, 0))
    assert model.view(0).headline.startswith("Waiting")
    view = tell(model).view(0.1)
    assert (model.controllers(), view.level, view.headline) == (["left/controller"], "ok", "Active")
    assert view.facts["Control rate"] == "498.7 Hz measured, 500 Hz configured; p99 period 2.10 ms"
    assert (view.mode, view.facts["Goal"]) == ("soft", "blocked: it is out of reach")
    assert view.facts["State"] == "0.8 ms old, 1000 Hz"
    assert view.facts["Nearest"] == "hand and table, 42 mm"
    assert view.joints == [
        ("j1", "0.000", "1.000", "2.000", "3.000", "25%"),
        ("finger", "0.500", "0.500", "0.500", "-", "-"),
    ]
    assert model.view(1).joints[0][1:5] == ("-",) * 4


@pytest.mark.parametrize(
    ("state", "fault", "age", "level", "enabled"),
    [
        ("active", "", 0, "ok", {"stop", "deactivate", "save_trace"}),
        ("active", "stale", 0, "error", {"stop", "deactivate", "save_trace", "reset_fault", "recover"}),
        ("inactive", "", 0, "warn", {"stop", "activate", "save_trace"}),
        ("inactive", "stopped", 0, "error", {"stop", "save_trace", "reset_fault", "recover"}),
        ("unconfigured", "", 0, "warn", set()),
        ("active", "", 5, "stale", {"stop"}),
    ],
)
def test_which_buttons_apply(state, fault, age, level, enabled):
    view = tell(MonitorModel(), state, fault).view(age)
    assert (view.level, view.enabled) == (level, enabled)


def test_it_shows_the_modes_the_gripper_and_the_wrench():
    model = tell(MonitorModel())
    node = model.selected
    model.on_info(node, RobotInfo.of(make_loop("fr3_hand"), is_lockstep=False))
    model.on_status(node, ControllerStatus("running", "guide", "", "", 0, False, holding=("gripper",)))
    model.on_joints(node, "measured", ["fr3_finger_joint1"], [0.02], 0.0)
    model.on_wrench(node, "arm", [1, 0, -9.96, 0, 0.5, 0], 0.0)
    view = model.view(0.1)
    assert (view.mode, view.modes) == ("guide", ("default", "impedance", "guide"))
    assert view.facts["Gripper"] == "50% open, holding"
    assert view.facts["Wrench"] == "force 1.0, 0.0, -10.0 N; torque 0.00, 0.50, 0.00 N m"
    assert model.is_floating_in(node, "guide")
    assert model.view(1.0).facts["Wrench"] == "-"


def test_the_widget_shows_text_as_text_and_passes_on_clicks():
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    from qtpy import QtCore, QtWidgets

    from superdex_ros.monitor.widget import MonitorWidget

    application = QtWidgets.QApplication.instance() or QtWidgets.QApplication([])
    model, clicks = MonitorModel(), []
    widget = MonitorWidget(model, clicks.append, clicks.append)
    widget.show()
    tell(model, fault="<h1>oops</h1>", now=time.monotonic() + 100)
    tell(model, node="right/controller", now=time.monotonic() + 100)
    widget.refresh()
    application.processEvents()
    assert (widget.detail.text(), widget.detail.textFormat()) == ("<h1>oops</h1>", QtCore.Qt.TextFormat.PlainText)
    assert widget.table.item(0, 5).text() == "25%"
    assert widget.headline.grab().toImage().pixelColor(2, 2).name() == "#b71c1c"
    for button in widget.buttons.values():
        button.click()
    assert clicks == ["stop", "deactivate", "reset_fault", "recover", "save_trace"]
    model.on_info(model.selected, RobotInfo.of(make_loop(), is_lockstep=False))
    widget.refresh()
    widget.modes.textActivated.emit(widget.modes.itemText(2))
    assert clicks[-1] == "guide"
    widget.nodes.textActivated.emit("right/controller")
    widget.refresh()
    assert widget.headline.text() == "Active"
    widget.close()
