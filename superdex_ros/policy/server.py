"""A policy on a server that speaks openpi's protocol: msgpack over a websocket, one reply for each request."""

import os
from contextlib import ExitStack
from typing import Any

import numpy as np

from superdex_ros.errors import Refused, import_extra, shortened
from superdex_ros.policy.model import Model, NoAnswer, request_of
from superdex_ros.policy.observations import Observed

API_KEY_VARIABLE = "SUPERDEX_ROS_API_KEY"  # not a key of the config, which goes into every trace
_PACKAGES = "msgpack 'websockets>=15'"
_MAX_REPLY_BYTES = 16 * 2**20


class Server(Model):
    """It connects at its first request, and again after any that has failed."""

    def __init__(self, address: str, timeout_s: float) -> None:
        self.name, self._timeout_s = address, timeout_s
        self._client = import_extra("websockets.sync.client", _PACKAGES)
        self._errors = (OSError, import_extra("websockets.exceptions", _PACKAGES).WebSocketException)
        self._msgpack = import_extra("msgpack", _PACKAGES)
        self._connection: Any = None
        self._closing = ExitStack()

    def infer(self, observed: Observed, prompt: str | None) -> Any:
        try:
            connection = self._connection or self._connect()
            connection.send(self._msgpack.packb(request_of(observed, prompt), default=_packed))
            reply = connection.recv(self._timeout_s)
        except self._errors as error:
            # A reply has no id, so one that came later would pass for the answer to the next request.
            self.close()
            if isinstance(error, TimeoutError):
                raise NoAnswer(f"did not answer within {self._timeout_s:g} s") from None
            raise NoAnswer(f"is gone: {error}") from None
        if isinstance(reply, str):  # a traceback, after which the server hangs up
            self.close()
            last_line = reply.strip().rpartition("\n")[2]
            raise Refused(f"failed: {shortened(last_line, 300)}")
        answer = self._msgpack.unpackb(reply, object_hook=_unpacked)
        if not isinstance(answer, dict) or "actions" not in answer:
            raise Refused("sent a reply with no 'actions'")
        return answer["actions"]

    def reset(self) -> None:
        """Begin with a new connection, since the server may have been started again meanwhile."""
        self.close()

    def close(self) -> None:
        self._connection = None
        self._closing.close()

    def _connect(self) -> Any:
        key = os.environ.get(API_KEY_VARIABLE)
        opening = self._client.connect(
            self.name,
            additional_headers={"Authorization": f"Api-Key {key}"} if key else None,
            compression=None,
            proxy=None,
            open_timeout=self._timeout_s,
            close_timeout=0.1,
            ping_interval=None,  # the server answers no ping while it infers
            max_size=_MAX_REPLY_BYTES,
        )
        self._connection = connection = self._closing.enter_context(opening)
        connection.recv(self._timeout_s)  # its metadata
        return connection


def _packed(array: Any) -> dict[bytes, Any]:
    return {b"__ndarray__": True, b"data": array.tobytes(), b"dtype": array.dtype.str, b"shape": array.shape}


def _unpacked(fields: dict[Any, Any]) -> Any:
    if b"__ndarray__" in fields:  # frombuffer, unlike ndarray, refuses to make objects of a stranger's bytes
        return np.frombuffer(fields[b"data"], np.dtype(fields[b"dtype"])).reshape(fields[b"shape"])
    return fields[b"data"] if b"__npgeneric__" in fields else fields
