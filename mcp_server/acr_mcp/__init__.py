"""The MCP server: an agent asks about its own calls."""
