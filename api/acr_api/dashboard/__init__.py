"""The dashboard: pages rendered on the server from the same lens answers as the CLI and MCP.

A page (`pages/`) turns a `Visit` into blocks, most of them a presenter's, and `render` turns those into
HTML or CSV. `static/uplot` is uPlot 1.6.32, unmodified.
"""
