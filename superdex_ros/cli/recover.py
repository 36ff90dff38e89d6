"""`superdex-ros recover`"""

from argparse import Namespace

from superdex_ros.cli.common import command_node

_DISCOVERY_S = 10.0


def recover(options: Namespace) -> int:
    with command_node(options) as node:
        from superdex_ros.nodes.client import recovery

        print(node.finish(recovery.recover(node, _DISCOVERY_S)))
    return 0
