"""One sender's goals do not interleave with another's stream."""

import pytest
from support import FR3, Stepper, fr3_with_hand

from superdex_ros.loop import Action, JointGoal, Twist


class Senders(Stepper):
    def __init__(self, *arguments, **overrides):
        super().__init__(*arguments, **overrides)
        self.statuses = {}
        self.loop.journal.status_observers.append(lambda status: self.statuses.update({status.id: status}))
        self.follow(1)

    def refusal(self, sent, sender):
        """Send it, and let 30 ms pass."""
        arrival = self.loop.submit(self.now, sent, self.state, sender)
        self.loop.update_goal(self.now, self.state)
        self.follow(15)
        status = self.statuses.get(arrival.id)
        return arrival.refusal or (status.reason if status and status.status == "refused" else "")

    def stream(self, sender, first=0, count=5):
        return [self.refusal(turn(0.005 * step), sender) for step in range(first, first + count)]


def turn(position):
    return JointGoal((FR3[0],), (position,))


@pytest.mark.parametrize("intruder", [turn(0.021), turn(1.0), Twist((0.1, 0.0, 0.0)), Action((0.0,) * 7)])
@pytest.mark.parametrize(("owner", "other"), [("hand", "planner"), ("hand", ""), ("", "planner")])
def test_another_sender_is_refused_until_the_stream_ends(owner, other, intruder):
    senders = Senders("fr3_joint_actions")
    assert not any(senders.stream(owner))
    assert f"{repr(owner) if owner else 'another sender'} is streaming" in senders.refusal(intruder, other)
    assert not any(senders.stream(owner, first=5))
    senders.follow(125)
    assert not senders.refusal(intruder, other)


@pytest.mark.parametrize("sender", ["hand", ""])
def test_a_sender_may_leave_its_own_stream_at_once(sender):
    senders = Senders()
    senders.stream(sender)
    assert not senders.refusal(turn(1.0), sender)
    assert not senders.refusal(Twist((0.1, 0.0, 0.0)), sender)


def test_a_cancellation_ends_the_claim_and_another_group_is_free(write):
    senders = Senders(**fr3_with_hand(write))
    senders.stream("hand")
    assert not senders.refusal(JointGoal(("finger",), (0.01,)), "planner")
    senders.loop.cancel(senders.now)
    assert not senders.refusal(turn(1.0), "planner")


def test_senders_with_no_names_are_told_apart_by_their_goals():
    senders = Senders()
    senders.stream("")
    assert not senders.refusal(turn(-1.0), "")
    intruder = senders.loop.inputs.arrivals
    assert not any(senders.stream("", first=5, count=1))
    assert senders.statuses[intruder].reason == "another sender is streaming to this group"
    for step in range(6, 20):
        assert "another sender is streaming" in senders.refusal(turn(-1.0), "")
        assert not any(senders.stream("", first=step, count=1))
