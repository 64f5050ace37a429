"""Terminal, Markdown and HTML output. Recorded text stays text in each of them."""
