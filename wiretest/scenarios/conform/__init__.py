"""Runs the scenarios on a program in any language: an agent, whose tools come over MCP, or a gateway."""
