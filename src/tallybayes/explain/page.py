"""The base of the results that can be rendered as text, Markdown, LaTeX or HTML."""

from abc import ABC, abstractmethod

from tallybayes.explain.blocks import Block
from tallybayes.explain.render import html, latex, markdown, text


class Page(ABC):
    """Something that prints as plain text, shows in a notebook as HTML, and can also be had as Markdown or LaTeX."""

    @abstractmethod
    def blocks(self, most: int | None) -> list[Block]:
        """The page, with at most `most` lines to a list."""

    def html_blocks(self, most: int | None) -> list[Block]:
        return self.blocks(most)

    def to_text(self, most: int | None = 15) -> str:
        """As plain text.

        Parameters
        ----------
        most
            The most lines that a list may have. None shows lists whole.

        Returns
        -------
        str
            What `print` shows.
        """
        return text.render(self.blocks(most))

    def to_markdown(self, most: int | None = 15) -> str:
        """As Markdown.

        Parameters
        ----------
        most
            The most lines that a list may have. None shows lists whole.

        Returns
        -------
        str
            Markdown, with its mathematics between `$$`.
        """
        return markdown.render(self.blocks(most))

    def to_latex(self, most: int | None = 15) -> str:
        """As LaTeX.

        Parameters
        ----------
        most
            The most lines that a list may have. None shows lists whole.

        Returns
        -------
        str
            LaTeX for the body of a document that uses `amsmath`.
        """
        return latex.render(self.blocks(most))

    def to_html(self, most: int | None = 15) -> str:
        """As HTML.

        Parameters
        ----------
        most
            The most lines that a list may have. None shows lists whole.

        Returns
        -------
        str
            A fragment of HTML with its own styles.
        """
        return f"<style>{html.STYLE}</style>{html.render(self.html_blocks(most))}"

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return self.to_html()
