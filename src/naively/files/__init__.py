"""Files become batches of columns; results and models become files."""
