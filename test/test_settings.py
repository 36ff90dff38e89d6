import re

import numpy as np
import pytest
from support import DATA, FR3, make_loop

from superdex_ros.errors import InputError
from superdex_ros.loop import build
from superdex_ros.runtime.runtime import Runtime
from superdex_ros.settings import load_settings, profile_names
from superdex_ros.settings.load import as_data, settings_from

CLEAN = (
    "extends: fr3\nrates: {control: 500.0}\ndelay: 0.001\ncontrollers:\n  arm:\n    params:\n      kd: [4.0, 4.0, "
    "4.0, 4.0, 4.0, 4.0, 4.0]\n"
)


def outcome(path):
    loop = build(load_settings(path))
    return loop.assembly.gains(), loop.settings.rates, loop.settings.delay


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + CLEAN.encode(),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("500.0", "500").replace("4.0", "4"),
        CLEAN.replace("0.001", "1e-3"),
        CLEAN.replace("500.0", "0500"),
        "---\n# mine\n" + CLEAN.replace("\n", "  \n\n"),
        re.sub(r"\[.*\]", "4", CLEAN),
        re.sub(r"\[.*\]", "{" + ", ".join(f"{name}: 4" for name in reversed(FR3)) + "}", CLEAN),
        re.sub(r"\[.*\]", '{"fr3_joint[1-4]": 4, "*[5-7]": [4, 4, 4]}', CLEAN),
        re.sub(r"\[.*\]", "[&gain 4, *gain, 4, 4, 4, 4, 4]", CLEAN),
    ],
)
def test_a_config_as_people_save_it_gives_the_clean_result(write, content):
    assert outcome(write("saved.yaml", content)) == outcome(write("clean.yaml", CLEAN))


def test_one_joint_by_name_overrides_the_parents_list():
    gains = make_loop(controllers={"arm": {"params": {"kp": {"fr3_joint7": 20}}}}).assembly.gains()
    assert gains["arm"]["kp"] == [600, 600, 600, 600, 250, 150, 20]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("rates: {goal: 10}\nrates: {goal: 20}", r"c.yaml:3: rates: duplicate key, first given at .*c.yaml:2"),
        ("rate: {goal: 10}", r"c.yaml:2: rate: unknown key 'rate'. Did you mean 'rates'\?"),
        ("limits:\n  efort:", r"c.yaml:3: limits.efort: .* Did you mean 'effort'\?"),
        ("controllers:\n  arm:\n    params:\n      kpp: 1", r"c.yaml:5: .*kpp.* Did you mean 'kp'\?"),
        ("controllers: {arm: {params: {kp: -1}}}", r"params.kp: -1 must be at least 0"),
        ("controllers: {arm: {params: {kp: .nan}}}", r"params.kp: nan is not a finite"),
        ("controllers: {arm: {params: {kp: [1, 2]}}}", r"params.kp: 2 values for 7 joints"),
        ("controllers: {arm: {params: {kp: {fr3_jiont1: 2}}}}", r"Did you mean 'fr3_joint1'"),
        ("controllers: {arm: {params: {kp: null}}}", r"kp is not set"),
        ("controllers: {arm: {type: BASIC_JSC_P}}", r"Did you mean 'BASIC_JSC_PD'"),
        ("controllers: {arm: {type: 'nowhere:Law'}}", r"arm.type: ModuleNotFoundError"),
        ("controllers: {arm: null}", r"no controller computes an effort for fr3_joint1"),
        ("modes: {giude: null}", r"c.yaml:2: modes.giude: .* removes an inherited entry, but none has this name"),
        ("controllers: {more: {type: JOINT_TORQUE}}", r"fr3_joint1 already has the controller 'arm'"),
        ("delay: 0,003", r"expected a number, not '0,003'. Write numbers bare, with a decimal point"),
        ("rates: {goal: 600}", r"rates.goal: 600 Hz must be at most the control rate"),
        ("rates: {control: true}", r"expected a number, not True"),
        ("drivers: {superdex_arm: {cmd_timeout: soon}}", r"cmd_timeout: .*number"),
        ("gravity: fimware", r"Did you mean 'firmware'"),
        ("trigger: state", r"must equal state.rate"),
        ("home: 0", r"home: 0 rad is outside the limits of fr3_joint4"),
        ("limits: {effort: 100}", r"past the description's 87. A config can only tighten"),
        ("reference: {velocity: 3}", r"must be at most fr3_joint1's velocity limit"),
        ("tool: {link: fr3_link9}", r"unknown link 'fr3_link9'"),
        ("state: {topic: 'a b'}", r"not a ROS name"),
        ("drivers: {superdex_arm: {p: 0}}", r"superdex_arm.p: 0 must be above 0"),
        ("drivers: {again: {joints: [fr3_joint1]}}", r"already belongs to another driver"),
        ("limits:\n\teffort: 1", r"c.yaml:3: .*Indent with spaces"),
        ("delay:\N{NO-BREAK SPACE}0\nrates: {}", r"no-break spaces"),
        ("home: " + "[" * 30 + "]" * 30, r"deeper than the limit of 20"),
        ("home: " + "[" * 5000 + "]" * 5000, r"deeper than the limit of 20"),
        ("a: &a [*a]", r"deeper than the limit of 20"),
        (
            "a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9)),
            r"limit of 100000 values",
        ),
        ("#" * 1_000_001, r"larger than the limit of 1 MB"),
    ],
    ids=lambda value: value[:40],
)
def test_a_bad_config_is_refused_with_its_cause(write, text, expected):
    path = write("c.yaml", f"extends: fr3\n{text}\n")
    with pytest.raises(InputError, match=expected):
        Runtime(build(load_settings(path)))


@pytest.mark.parametrize("text", ["limits:\n#  effort: 5", "limits:\n  workspace:\n  #  min: [0, 0, 0]"])
def test_a_section_that_is_commented_out_keeps_what_is_inherited(write, text):
    fenced = load_settings(write("a.yaml", "extends: fr3\nlimits: {workspace: {min: [0, -1, 0.1], max: [1, 1, 1]}}"))
    assert load_settings(write("b.yaml", f"extends: a.yaml\n{text}\n")).limits == fenced.limits
    assert load_settings(write("c.yaml", "extends: a.yaml\nlimits: {workspace: null}")).limits.workspace is None


def test_a_param_that_a_new_type_lacks_is_blamed_on_the_file_that_changed_it(write):
    path = write("c.yaml", "extends: fr3\ncontrollers:\n  arm: {type: 'support:Spring', params: {kp: 1}}")
    with pytest.raises(InputError, match=r"c\.yaml:3: controllers\.arm\.params\.kd: this param is required"):
        build(load_settings(path))


def test_a_cycle_of_extends_is_refused(write):
    write("a.yaml", "extends: b.yaml")
    with pytest.raises(InputError, match="leads back"):
        load_settings(write("b.yaml", "extends: a.yaml"))


def test_paths_are_relative_to_the_file_that_names_them(write):
    write("base/gains.superdex_controller", {"Kp": [7] * 7, "Kd": [1] * 7})
    write("base/base.yaml", "extends: fr3\ncontrollers: {arm: {params: gains.superdex_controller}}")
    loop = build(load_settings(write("mine/mine.yaml", "extends: ../base/base.yaml")))
    assert np.array_equal(loop.assembly.gains()["arm"]["kp"], [7] * 7)


@pytest.mark.parametrize("profile", profile_names())
def test_a_resolved_config_reads_back_equal(profile):
    settings = load_settings(profile)
    assert settings_from(as_data(settings), {}) == settings


def test_a_stored_config_still_loads():
    loop = build(load_settings(DATA / "stored" / "config_1.yaml"))
    assert loop.assembly.gains()["arm"]["kp"][0] == 500
    assert loop.layout.width == 7


def test_keys_typed_beside_a_robosuite_file_override_it(write):
    write("osc.json", '{"type": "OSC_POSE", "kp": 150}')
    settings = load_settings(write("c.yaml", "extends: fr3\nrobosuite: osc.json\nactions: {interpolation: limited}"))
    assert (settings.controllers["arm"].type, settings.actions.interpolation) == ("OSC_POSE", "limited")


def test_reordering_a_drivers_joints_moves_no_inherited_value_to_another_joint():
    for profile, driver in (("ur5e_position", "forward_position_controller"), ("ur5e", "superdex_arm")):
        usual = build(load_settings(profile))
        names = sorted(usual.robot.joint_names)
        reordered = build(load_settings(profile, {"drivers": {driver: {"joints": names}}}))
        assert reordered.robot.home.tolist() == usual.robot.home.tolist()
    (driver,), kp = reordered.drivers, reordered.assembly.gains()["arm"]["kp"]
    assert dict(zip(driver.joints, driver.p, strict=True))["elbow_joint"] == 85
    assert (
        dict(zip(reordered.robot.names(reordered.assembly.slots["arm"].spec.joints), kp, strict=True))["elbow_joint"]
        == 600
    )


def test_the_keys_of_format_1_that_have_gone_are_migrated(write):
    stored = "extends: fr3\ndrivers: {superdex_arm: {cmd_timeout: %s}}\nlimits: {sag: 0.3}"
    assert load_settings(write("a.yaml", stored % 0.1)) == load_settings(write("plain.yaml", "extends: fr3"))
    assert load_settings(write("b.yaml", stored % 5)).limits.stall_time == 2.5
