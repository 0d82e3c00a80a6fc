"""Runs exported files and compares them with the reference evaluator."""
