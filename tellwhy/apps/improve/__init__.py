"""`tellwhy improve`: labels change a task's rules, and the result is still English."""
