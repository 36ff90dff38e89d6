"""A robot description as joints, links and limits; poses, Jacobians, inertia and gravity."""
