"""The guards: one rule each. A guard may refuse a goal, slow the reference or latch a fault."""

from superdex_ros.safety.guards.base import Guard
from superdex_ros.safety.guards.collision import CollisionGuard
from superdex_ros.safety.guards.contact import ContactGuard
from superdex_ros.safety.guards.finite_state import FiniteStateGuard
from superdex_ros.safety.guards.frozen_state import FrozenStateGuard
from superdex_ros.safety.guards.grip_force import GripForceGuard
from superdex_ros.safety.guards.impact import ImpactGuard
from superdex_ros.safety.guards.joint_limits import JointLimitGuard
from superdex_ros.safety.guards.lead import LeadGuard
from superdex_ros.safety.guards.posture_lag import PostureLagGuard
from superdex_ros.safety.guards.room_to_stop import RoomToStopGuard
from superdex_ros.safety.guards.tool_speed import ToolSpeedGuard
from superdex_ros.safety.guards.tracking import TrackingGuard
from superdex_ros.safety.guards.workspace import WorkspaceGuard

# They are asked in this order. The first fault is the one that latches, and each slows what the last has allowed.
GUARDS: tuple[type[Guard], ...] = (
    FiniteStateGuard,
    JointLimitGuard,
    FrozenStateGuard,
    GripForceGuard,
    PostureLagGuard,
    LeadGuard,
    ContactGuard,
    ToolSpeedGuard,
    WorkspaceGuard,
    CollisionGuard,
    ImpactGuard,
    RoomToStopGuard,
    TrackingGuard,
)
