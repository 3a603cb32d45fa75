"""Training, predicting and evaluating on files of any size, one batch at a time."""
