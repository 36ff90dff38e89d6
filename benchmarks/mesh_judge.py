"""Distances between a vendor's own collision meshes and the table, by Pinocchio. It uses nothing of ours."""

from itertools import combinations
from pathlib import Path

import coal
import numpy as np
import pinocchio as pin

_LINK_LENGTH = 0.5  # m: none is longer
_REACH = 1.3  # m: no point of these arms is further from a joint


class MeshJudge:
    """Every pair of links that do not share a joint, and every link that the table could meet."""

    def __init__(self, urdf: Path, joints: list[str], links: list[str]) -> None:
        """`links` are those with meshes, from the base on. The meshes' packages are beside the URDF."""
        self._model = model = pin.buildModelFromUrdf(str(urdf))
        found = pin.buildGeomFromUrdf(model, str(urdf), pin.GeometryType.COLLISION, package_dirs=[str(urdf.parent)])
        by_link = {model.frames[one.parentFrame].name: one for one in found.geometryObjects}
        self._shapes = shapes = pin.GeometryModel()
        for link in links:
            shapes.addGeometryObject(by_link[link])
        slab = pin.GeometryObject("table", 0, pin.SE3(np.eye(3), np.array([0, 0, -2.0])), coal.Box(6, 6, 4))
        table, names = shapes.addGeometryObject(slab), [*links, "table"]
        pairs = [(one, other) for one, other in combinations(range(len(links)), 2) if other - one > 1]
        pairs += [(link, table) for link in range(2, len(links))]
        for pair in pairs:
            shapes.addCollisionPair(pin.CollisionPair(*pair))
        self.names = [(names[one], names[other]) for one, other in pairs]
        # For each pair, the most that its distance can change with each joint, in m/rad.
        self._levers = np.zeros((len(pairs), len(joints)))
        for row, (one, other) in zip(self._levers, pairs, strict=True):
            first, last = (0, one) if other == table else (one, other)
            row[first:last] = np.minimum(_LINK_LENGTH * np.arange(last - first, 0, -1), _REACH)
        self._data, self._shape_data = model.createData(), pin.GeometryData(shapes)
        self._columns = [model.joints[model.getJointId(name)].idx_q for name in joints]

    def distances(self, position: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        """In m. It is zero or less for a contact."""
        whole = pin.neutral(self._model)
        whole[self._columns] = position
        pin.updateGeometryPlacements(self._model, self._data, self._shapes, self._shape_data, whole)
        return np.array([pin.computeDistance(self._shapes, self._shape_data, int(pair)).min_distance for pair in pairs])

    def least(self, path: np.ndarray, cap: np.ndarray) -> np.ndarray:
        """For each pair, its least distance along these positions, or its `cap` if that is less."""
        least, at_least = cap.copy(), np.full(len(cap), -np.inf)
        for position, step in zip(path, np.diff(path, axis=0, prepend=path[:1]), strict=True):
            at_least -= self._levers @ abs(step)
            if len(due := np.flatnonzero(at_least < least - 1e-4)):
                at_least[due] = self.distances(position, due)
                least[due] = np.minimum(least[due], at_least[due])
        return least
