"""LeRobot's robot types `superdex` and `superdex_sim`, and its teleoperator type `superdex_leader`."""

from lerobot_robot_superdex.leader import SuperdexLeader, SuperdexLeaderConfig
from lerobot_robot_superdex.robot import Superdex, SuperdexConfig, SuperdexSim, SuperdexSimConfig

__all__ = ["Superdex", "SuperdexConfig", "SuperdexLeader", "SuperdexLeaderConfig", "SuperdexSim", "SuperdexSimConfig"]
