"""Measurements that anyone can repeat from a clone. They are not installed."""
