"""A fitted model explained: one offline page, and each of its figures on its own."""

from outgrow.report.figures import draw_figures
from outgrow.report.page import Page, render_report, write_report
from outgrow.report.svg import Figure
from outgrow.report.wording import Commands

__all__ = ["Commands", "Figure", "Page", "draw_figures", "render_report", "write_report"]
