"""A stand-in policy behind openpi's protocol, on loopback. It prints its port.

With the argument "openpi" it is served by openpi's own code. The prompt tells it how to misbehave.
"""

import socket
import sys
import time
import traceback

import msgpack
import numpy as np
from websockets.sync.server import serve

SHAPES = {
    "observation/exterior_image_1_left": ((224, 224, 3), "uint8"),
    "observation/wrist_image_left": ((224, 224, 3), "uint8"),
    "observation/joint_position": ((7,), "float32"),
    "observation/gripper_position": ((1,), "float32"),
}


class StandIn:
    """Takes DROID's observations. It turns joint 1, and closes the gripper."""

    def infer(self, observation):
        prompt = observation.pop("prompt")
        assert {name: (value.shape, value.dtype.name) for name, value in observation.items()} == SHAPES
        actions = np.tile(np.array([0.3, 0, 0, 0, 0, 0, 0, 0.6], dtype=np.float32), (15, 1))
        if prompt == "stall":
            time.sleep(600)
        if prompt == "raise":
            raise MemoryError("the GPU is full")
        return {"actions": {"nan": actions * np.nan, "narrow": actions[:, :6]}.get(prompt, actions)}


def unpack(fields):
    if b"__ndarray__" in fields:
        return np.frombuffer(fields[b"data"], fields[b"dtype"]).reshape(fields[b"shape"])
    return fields


def pack(array):
    return {b"__ndarray__": True, b"data": array.tobytes(), b"dtype": array.dtype.str, b"shape": array.shape}


def handle(connection):
    connection.send(msgpack.packb({}))
    for request in connection:
        try:
            connection.send(msgpack.packb(StandIn().infer(msgpack.unpackb(request, object_hook=unpack)), default=pack))
        except MemoryError:
            connection.send(traceback.format_exc())
            return


if __name__ == "__main__":
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    print(port, flush=True)
    if sys.argv[1:] == ["openpi"]:
        from openpi.serving.websocket_policy_server import WebsocketPolicyServer

        WebsocketPolicyServer(StandIn(), "127.0.0.1", port).serve_forever()
    else:
        serve(handle, "127.0.0.1", port, max_size=None).serve_forever()
