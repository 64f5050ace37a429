- loss: document lost
  scenario: pdf
  kind: documented choice
  reason: pi saves a binary resource that is no image to a temporary file, and the model gets its path.
- loss: text lost
  scenario: long-unicode
  kind: documented choice
  reason: pi cuts the middle out of an MCP result of over 20 KB, says so, and names a file that has all of it.
