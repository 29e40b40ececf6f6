"""The MCP server: a workspace as tools for an agent. It needs the `mcp` extra."""
