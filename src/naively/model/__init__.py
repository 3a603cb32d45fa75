"""A model is class counts plus likelihoods: statistics that add up, and evidence that sums."""
