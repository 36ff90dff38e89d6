"""The checks that need no running robot."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from superdex_ros.arrays import Array
from superdex_ros.checks.hold import HoldTrial
from superdex_ros.checks.stability import POSES, Stability
from superdex_ros.drivers.base import Driver, Finding
from superdex_ros.loop.assembly import Assembly
from superdex_ros.loop.records import Fault
from superdex_ros.model.kinematics import Kinematics
from superdex_ros.model.robot import Robot


class OfflineChecks:
    """Has components of its own to try out, so that a running loop's are left alone."""

    def __init__(self, robot: Robot, drivers: Sequence[Driver]) -> None:
        self._robot, self._drivers = robot, drivers
        self._assembly = Assembly(robot)
        self._stability = Stability(robot, drivers, self._assembly)
        self._poses = robot.sample_poses(POSES)

    def run(self) -> list[Finding]:
        settings, robot = self._robot.settings, self._robot
        summary = ", ".join(
            f"{len(one.joints)} joints on {one.settings.interface} by {one.name}" for one in self._drivers
        )
        rates = f"goals at {settings.rates.goal:g} Hz, control at {settings.rates.control:g} Hz"
        config = Finding("config", True, f"{summary}; {rates}" + "; a dry run, which sends nothing" * settings.dry_run)
        findings = [config, self._interfaces(), self._model(), self._gravity()]
        if findings[2].passed or not len(robot.on_effort):
            findings += [HoldTrial(robot, self._drivers).judge(), self._judge(self._poses, advise=True)]
        return findings

    def set_params(self, changes: Mapping[str, Mapping[str, Any]]) -> None:
        self._assembly.set_params(changes)

    def try_params(self, changes: Mapping[str, Mapping[str, Any]], poses: Sequence[Array] = ()) -> Finding:
        """Judge other gains, by default at the usual poses. The gains in force stay as they are."""
        gains = self._assembly.gains()
        self._assembly.set_params(changes)
        try:
            return self._judge(poses or self._poses, advise=False)
        finally:
            self._assembly.set_params({name: {key: gains[name][key] for key in changes[name]} for name in changes})

    def _judge(self, poses: Sequence[Array], *, advise: bool) -> Finding:
        try:
            if not len(self._robot.on_effort):
                self._assembly.hold_at(self._robot.home)
                self._assembly.try_at(self._robot.home, np.zeros(self._robot.size))
            return self._stability.judge(poses, advise=advise)
        except Fault as fault:
            return Finding("controllers", False, f"at rest on its target, {fault.reason}. Mend the component")

    def _interfaces(self) -> Finding:
        settings = self._robot.settings
        for driver in self._drivers:
            if reason := getattr(settings.unfit, driver.settings.interface):
                return Finding("interfaces", False, f"{driver.name} is on {driver.settings.interface}: {reason}")
        if len(self._robot.on_position) and settings.actions.parts and settings.actions.interpolation != "limited":
            return Finding(
                "interfaces",
                False,
                f"'{settings.actions.interpolation}' interpolation would send steps to a position servo, which is "
                "only for simulation in lockstep. Use 'limited', or an effort driver with the policy's gains",
            )
        return Finding("interfaces", True, "every command is limited, and suits the arm")

    def _model(self) -> Finding:
        robot = self._robot
        kinematics = Kinematics(robot.prefab)
        kinematics.set_state(robot.home)
        inertia = kinematics.mass_matrix().diagonal()
        if empty := robot.names(joint for joint in robot.on_effort if inertia[joint] < 1e-9):
            return Finding("model", False, f"{', '.join(empty)} moves no inertia. Add it to the description")
        mass = sum(link.mass for link in robot.prefab.links)
        return Finding("model", True, f"{robot.prefab.name}, {robot.size} DOFs, {mass:.1f} kg")

    def _gravity(self) -> Finding:
        if self._robot.settings.gravity == "firmware" or not len(self._robot.on_effort):
            return Finding("gravity", True, "the arm holds itself up, and no controller adds gravity")
        return Finding("gravity", True, "this loop owns it, and every stop plan keeps it on")
