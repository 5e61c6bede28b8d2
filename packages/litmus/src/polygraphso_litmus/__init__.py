"""Tell whether an MCP server or Agent Skill is safe to give an agent."""

from pkgutil import extend_path

__path__[:] = extend_path(__path__, __name__)
