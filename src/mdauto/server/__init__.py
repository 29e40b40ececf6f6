"""Remote access: the service layer, and the web and MCP entrances on top of it."""
