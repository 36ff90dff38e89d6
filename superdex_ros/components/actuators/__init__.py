"""The built-in actuators, by type name. Each turns the effort asked of one joint into what it delivers."""

from superdex_ros.components.actuators.models import DcMotor, Friction, GearRatio, Lag, Thermal

ACTUATORS = {"GEAR_RATIO": GearRatio, "DC_MOTOR": DcMotor, "FRICTION": Friction, "LAG": Lag, "THERMAL": Thermal}
