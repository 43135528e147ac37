"""The yardsticks. Each runs in a process of its own, on the file that it is given."""
