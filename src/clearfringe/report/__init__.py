"""A measurement told to people: as a summary, its headlines, and a page."""

from clearfringe.report.page import render_page
from clearfringe.report.summary import summarise

__all__ = ["render_page", "summarise"]
