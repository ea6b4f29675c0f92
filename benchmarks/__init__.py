"""Measurements beside the peers. Run one from the root of the checkout, on a quiet machine: python -m benchmarks.text"""
