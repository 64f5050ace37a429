- loss: [document as text, file-as-text]
  scenario: pdf
  reason: An embedded resource is written out as JSON, base64 and all, although Responses takes a file in a result.
- loss: text lost
  scenario: long-unicode
  kind: deliberate limit
  reason: Codex cuts the middle out of a long result, and says so there.
