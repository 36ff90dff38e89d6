"""What the nodes share: the lifecycle, the process, and conversions of messages."""
