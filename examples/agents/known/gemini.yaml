- loss: [image as text, image-as-text]
  scenario: failure-with-image
  reason: A failed MCP result is written into the error's text as JSON, base64 and all.
