"""Arrays, sparse matrices and data frames become typed blocks of columns."""
