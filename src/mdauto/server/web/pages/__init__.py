"""The dashboard: pages rendered on the server, over the same service layer as REST and MCP."""
