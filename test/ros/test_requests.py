"""Service calls as the command line and a recovery make them."""

from contextlib import closing

from std_srvs.srv import Trigger

from superdex_ros.drivers.steps import Call
from superdex_ros.nodes.client.command_node import CommandNode


def test_a_first_request_waits_until_the_executor_watches_its_client(bench):
    """Fast DDS would lose a response that came just as the executor took the client on."""
    heard = []
    bench.entities.serve(Trigger, "knock", lambda request: heard.append(request) or "come in")
    call = Call("knock", "knock", "std_srvs/srv/Trigger", timeout_s=120)
    with closing(CommandNode("test", "")) as command:
        bench.wait(command.requests.client(call).service_is_ready)
        work = command.requests.call(call)
        next(work)  # the command's own executor has not run yet
        bench.idle(1)
        assert not heard

        def beside_the_server():
            while not heard:
                next(work)
                bench.idle(0.01)
                yield
            return (yield from work)

        assert command.finish(beside_the_server()).message == "come in"
