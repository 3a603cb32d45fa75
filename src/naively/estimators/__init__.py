"""scikit-learn classifiers: thin faces on `naively.model`."""
