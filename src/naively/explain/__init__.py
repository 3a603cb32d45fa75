"""The evidence that predictions add up, kept term by term; and what a model has learned."""
