"""The MCP entrance: a workspace as tools for an agent. It needs the `mcp` extra."""
