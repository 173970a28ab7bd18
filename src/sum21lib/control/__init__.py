"""The compiled learners: the update rules, and the one loop that runs them."""
