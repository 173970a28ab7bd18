"""Check homework, grade strategies, and set and mark a class."""
