"""What going wrong looks like between the reference and the arm."""

from collections.abc import Iterator

import numpy as np

from superdex_ros.arrays import Array
from superdex_ros.trace.evidence import RATE_SHARE, SETTLING_S, STEADY_ERROR, STREAM, Evidence, Symptoms
from superdex_ros.trace.timing import periods, state_ages

_LASTING_S = 0.05
_SWING = {"rad": 0.05, "m": 0.01}  # per second: a reversal of velocity counts from this size
_SWINGS = 8
_STALL_MS = 50.0


def robot(seen: Evidence) -> Symptoms:
    return seen.faults("robot", "peer")


def timing(seen: Evidence) -> Symptoms:
    yield from seen.faults("gap", "stale")
    yield from _stalls(seen)
    period_ms, control, age = 1e3 / seen.rates["control"], seen.measured["control"], seen.measured["state age"]
    is_slow = control and (control.mean * RATE_SHARE > period_ms or control.p99 > 2.5 * period_ms)
    if control and is_slow and len(seen.time) >= STREAM:
        step = int(np.nanargmax(seen.periods_ms > period_ms / RATE_SHARE))
        rates = f"{1e3 / control.mean:.0f} Hz against the configured {seen.rates['control']:g} Hz"
        yield seen.time[step], f"Control steps came late: {rates}, with periods of {control}."
    # A slow hand beside a fast arm is always the oldest source, and says nothing of the arm.
    allowed_ms = max(2e3 * seen.config["delay"], 3e3 / (seen.config["state"]["rate"] or seen.rates["control"]))
    if age and age.p99 > allowed_ms and len(seen.config["drivers"]) == 1:
        step = int(np.nanargmax(state_ages(seen.trace) > allowed_ms))
        expected = f"up to {allowed_ms:g} ms is expected"
        yield seen.time[step], f"The state was often old when it was used ({age}), where {expected}."


def _stalls(seen: Evidence) -> Symptoms:
    """Gaps between two commands that the loop rode through."""
    steps = seen.trace.steps[seen.commanded]
    gaps_ms = periods(seen.trace, steps["index"], steps["time_ns"])
    if len(stalls := np.flatnonzero(gaps_ms > max(_STALL_MS, 4e3 / seen.rates["control"]))):
        count = "once" if len(stalls) == 1 else f"{len(stalls)} times"
        sentence = f"The loop or the state stalled {count}, for up to {np.nanmax(gaps_ms):.0f} ms, and the arm braked."
        yield seen.time[seen.commanded][stalls[0] - 1], sentence


def state(seen: Evidence) -> Symptoms:
    return seen.faults("state", "driver")


def controller(seen: Evidence) -> Symptoms:
    return seen.faults("component")


def saturation(seen: Evidence) -> Symptoms:
    steps = seen.trace.steps
    for joint in seen.trace.header["on_effort"]:
        wanted, sent = steps["actuated"][:, joint], steps["command_effort"][:, joint]
        limits, unit = seen.bound_by_step("effort", joint), "N m" if seen.units[joint] == "rad" else "N"
        cut, subject = seen.commanded & (wanted != sent), f"The effort of {seen.joints[joint]}"
        clipped = cut & (abs(sent) >= limits)
        if (step := seen.first_lasting(clipped, _LASTING_S)) is not None:
            sentence = (
                f"{subject} was cut to its limit of {limits[step]:g} {unit} for "
                f"{clipped.sum() / seen.rates['control']:.2f} s; the controllers asked for up to "
                f"{np.nanmax(abs(wanted)):.3g}. Is the arm blocked or overloaded, or the reference too fast?"
            )
            yield seen.time[step], sentence
        elif (step := seen.first_lasting(cut, 2 * _LASTING_S)) is not None or (len(cut) > 100 and cut.mean() > 0.25):
            rates = seen.bound_by_step("effort_rate", joint)
            at_rate = abs(np.diff(sent, prepend=0.0)) * seen.rates["control"] > 0.999 * rates
            cause = f"by its rate limit of {rates[cut].min():g} {unit}/s"
            if at_rate[cut].mean() < 0.5:
                cause = "to keep the joints within their velocity and position limits,"
            sentence = f"{subject} was held back {cause} in {cut.mean():.0%} of steps."
            yield seen.time[int(cut.argmax()) if step is None else step], sentence


def tracking(seen: Evidence) -> Symptoms:
    yield from seen.faults("tracking", "limit", "collision")
    if seen.config["dry_run"] or not len(seen.time):
        return
    yield from seen.blocked_goals("load", "contact")
    stepwise = seen.config["actions"]["parts"] and seen.config["actions"]["interpolation"] != "limited"
    for name, unit, error, limit in _tracking_errors(seen):
        if not stepwise and (step := seen.first_lasting(error > 0.75 * limit, _LASTING_S)) is not None:
            behind = f"{np.nanmax(error):.3g} {unit} behind its reference"
            yield seen.time[step], f"{name} fell up to {behind}; the limit is {limit[step]:g} {unit}."
            continue
        for tail in seen.settled:
            if error[tail].min() > STEADY_ERROR[unit] and error[tail][-1] > 0.8 * error[tail][0]:
                away = f"{name} stays {error[tail][-1]:.3g} {unit} from its reference, which is at rest."
                yield seen.time[tail.start], f"{away} A load, friction or gravity outweighs the stiffness."


def _tracking_errors(seen: Evidence) -> Iterator[tuple[str, str, Array, Array]]:
    """Each joint and tool that is held to a reference: its name and unit, and its error and limit in each step."""
    trace, parts = seen.trace, seen.config["actions"]["parts"]
    hands = [dof for name, dofs in trace.header["parts"].items() if parts[name]["type"] == "gripper" for dof in dofs]
    for joint in seen.driven:
        limits = seen.bound_by_step("tracking_error", joint)
        if np.isfinite(limits).any() and joint not in hands:
            field = "command_position" if joint in trace.header["on_position"] else "reference_position"
            errors = abs(trace.steps[field][:, joint] - trace.position[:, joint])
            yield seen.joints[joint], seen.units[joint], np.where(np.isfinite(limits), errors, 0.0), limits
    for arm in filter(seen.follows_pose, trace.groups.arms):
        apart = trace.poses("tool_pose", arm)[:, :3] - trace.poses("reference_pose", arm)[:, :3]
        name = seen.tool_of(arm).replace("the", "The", 1)
        yield name, "m", np.linalg.norm(apart, axis=1), seen.bound_by_step("tracking_distance")


def oscillation(seen: Evidence) -> Symptoms:
    trace, steps = seen.trace, seen.trace.steps
    for joint in seen.driven:
        velocity, unit = trace.velocity[:, joint] - steps["reference_velocity"][:, joint], seen.units[joint]
        signals = [(velocity, _SWING[unit])]
        if joint in trace.header["on_effort"]:
            # The torque-rate limit can keep an unstable loop down to a buzz, which shows only in what it cuts.
            signals.append((steps["actuated"][:, joint] - steps["command_effort"][:, joint], 0.0))
        for step, hertz in filter(None, (_first_swinging(seen, *signal) for signal in signals)):
            cause = "its gains are too high for this rate and delay" if hertz > 8 else "it has too little damping"
            if hertz > seen.rates["control"] / 5:
                cause += ", or its encoder is noisy"
            size = f"{hertz:.3g} Hz, at up to {np.nanmax(abs(velocity[step:])):.2g} {unit}/s"
            sentence = f"{seen.joints[joint]} oscillates at about {size}: {cause}. Run 'superdex-ros check'."
            yield seen.time[step], sentence


def _first_swinging(seen: Evidence, signal: Array, threshold: float) -> tuple[int, float] | None:
    """The step from which the signal keeps changing sign with no goal asking for it, and how often, in Hz."""
    trace = seen.trace
    # A growing oscillation may end in a fault after only a few swings.
    swings = _SWINGS // 2 if any(event["kind"] == "fault" for event in trace.events) else _SWINGS
    large = np.flatnonzero(abs(signal) > threshold)
    flips = large[1:][np.diff(np.sign(signal[large])) != 0]
    start, end = seen.time[flips[:-swings]], seen.time[flips[swings:]]

    def asked(times: Array) -> Array:
        """For each run of swings, the share that goals at these times explain. One goal may cause two reversals."""
        return np.asarray(2 * (np.searchsorted(times, end) - np.searchsorted(times, start)) / swings)

    # A stream of goals explains a ripple at its own rate, and otherwise only the swings that it makes itself.
    ripple = asked(trace.seconds(trace.goals["time_ns"][trace.goals["was_set"] == 1]))
    unasked = (ripple < 0.75) | (ripple > 1.5)
    for times in seen.turns:
        unasked &= asked(times) < 0.75
    if threshold:  # a joint that is knocked now and then rests in between
        moving = np.searchsorted(large, flips[swings:]) - np.searchsorted(large, flips[:-swings])
        unasked &= moving > 0.4 * (flips[swings:] - flips[:-swings])
    runs = np.flatnonzero(unasked & (end > start) & (end - start < swings * SETTLING_S))
    if not len(runs):
        return None
    return int(flips[runs[0]]), swings / 2 / (end[runs[0]] - start[runs[0]])
