"""Remote access: the service layer, and the web and MCP servers on top of it."""
