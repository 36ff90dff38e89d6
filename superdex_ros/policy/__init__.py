"""A learned policy: its observations, its model, and when that is asked."""
