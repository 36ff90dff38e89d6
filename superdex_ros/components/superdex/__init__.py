"""SuperDex's context, bots and handles, for programs that were written for it. The control loop uses none of them."""
