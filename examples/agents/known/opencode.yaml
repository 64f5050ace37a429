- loss: image lost
  scenario: failure-with-image
  reason: Of a failed MCP result only the text is sent.
- loss: error flag lost
  wire: gemini
  kind: convention not followed
  reason: The failure's text goes under the key content, as a success does, and not under the key error.
