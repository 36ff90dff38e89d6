"""GRAVITY_COMPENSATION and CORIOLIS_COMPENSATION: model terms to add to another controller."""

from dataclasses import dataclass

import numpy as np

from superdex_ros.arrays import Array
from superdex_ros.components.base import BuiltinController
from superdex_ros.components.params import Params


@dataclass
class NoParams(Params):
    pass


@dataclass
class GravityCompensationObsv:
    gravity_effort: Array


@dataclass
class CoriolisCompensationObsv:
    coriolis_effort: Array


class GravityCompensation(BuiltinController[NoParams]):
    """The efforts that carry the model's weight."""

    Params = NoParams

    def compute_output(self, obsv: GravityCompensationObsv, target: None = None) -> Array:
        return np.array(obsv.gravity_effort)


class CoriolisCompensation(BuiltinController[NoParams]):
    """The model's Coriolis and centrifugal efforts."""

    Params = NoParams

    def compute_output(self, obsv: CoriolisCompensationObsv, target: None = None) -> Array:
        return np.array(obsv.coriolis_effort)
