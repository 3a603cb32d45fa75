"""Learn a layout from a bounded sample: bins, pairs, and a weight for each view of each term."""
