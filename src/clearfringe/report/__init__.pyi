from .page import render_page as render_page
from .summary import summarise as summarise
