"""Self-contained HTML pages.

Three things keep recorded text inert: templates escape all of it, only bytes that are a raster image
are embedded, and the page's policy allows no request and no script or style but its own.
"""
