"""What the simulator's contacts really exert, apart from what the loop measures."""

import mujoco
import numpy as np

TABLE_CUBE = {"sim": {"scene": "table_cube"}}


def contact_force(arm, body=None):
    """The sum of the normal forces on a body, or else between the robot's own shapes and what is fixed, in N."""
    model, data, force, total = arm.plant.model, arm.plant.data, np.zeros(6), 0.0
    for index, contact in enumerate(data.contact):
        names = [model.body(owner).name for owner in model.geom_bodyid[contact.geom]]
        is_on_ground = "world" in names and not any(name.startswith("scene/") for name in names)
        if body in names if body else is_on_ground:
            mujoco.mj_contactForce(model, data, index, force)
            total += force[0]
    return total


def forces_while(arm, condition, body=None):
    """`contact_force` at each control step for which the condition holds."""
    forces = []
    arm.run_until(lambda: forces.append(contact_force(arm, body)) or not condition(), 20)
    return np.array(forces)
