"""Measurements beside the peers. Run one from the checkout, on a quiet machine: python -m benchmarks.text"""
