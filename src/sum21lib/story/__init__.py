"""The prose, tables and figures that the Sum21 notebooks compute from their runs."""
