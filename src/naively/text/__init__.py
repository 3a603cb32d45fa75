"""Text becomes tokens, and tokens become numbers."""
