"""A spam filter: a reader for messages in front of the same core."""
