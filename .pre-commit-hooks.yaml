- id: litmus-ci
  name: Grade MCP servers and skills
  description: Runs `polygraphso-litmus ci` when a client config, a skill, a plugin or a waiver changes.
  entry: polygraphso-litmus ci
  language: python
  pass_filenames: false
  verbose: true # pre-commit would hide the warnings of a run that passes.
  files: |-
    (?xi)
    (^|/)(\.?mcp\.json|skill\.md|opencode\.jsonc?|\.devcontainer\.json|\.litmus-waivers\.toml)$
    |\.code-workspace$
    |(^|/)(claude(\.local)?|agents|gemini)\.md$
    |(^|/)(\.\w*rules|\.lsp\.json|gemini-extension\.json)$
    |(^|/)(skills?|commands|agents|hooks)/
    |(^|/)\.(claude|cursor|windsurf|roo|devin|opencode|amazonq|clinerules)/
    |(^|/)\.github/(copilot-instructions\.md$|instructions/|prompts/)
    |(^|/)\.(vscode|devcontainer|gemini|kiro|codex|zed|amp|continue|vibe|\w+-plugin)/

- id: litmus-scan
  name: Scan saved MCP tool lists
  description: Runs `polygraphso-litmus scan` on saved `tools/list` replies. Nothing is launched.
  entry: polygraphso-litmus scan
  language: python
  files: (^|[/.-])tools\.json$
