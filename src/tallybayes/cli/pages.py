"""Printing a model's working in the format that was asked for."""

from tallybayes.explain.page import Page


def print_page(page: Page, format: str, whole: bool) -> None:
    written = getattr(page, f"to_{format}")
    print((written(most=None) if whole else written()).rstrip("\n"))
