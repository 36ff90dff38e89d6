"""Whether a config is fit to drive an arm. `superdex-ros check` and activation run the same checks."""
