"""Cross-validation and the scores that it gives."""
