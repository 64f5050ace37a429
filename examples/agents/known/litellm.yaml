- loss: document lost
  wire: [openai-responses → anthropic, openai-responses → gemini, openai-responses → openai-chat]
  reason: An `input_file` in a function's output is left out.
- loss: [document lost, unsupported-media-type]
  wire: anthropic → openai-*
  scenario: pdf
  reason: A result's document block becomes an image block.
- loss: error flag lost
  wire: anthropic → gemini
  reason: "`is_error` is dropped, and the text goes under `content`."
- loss: error flag lost
  wire: gemini → anthropic
  reason: The `error` key stays in the result's text, as JSON, and `is_error` is not set.
- loss: image lost
  wire: [gemini → anthropic, gemini → openai-*]
  reason: The `parts` of a function's response are left out.
- loss: document lost
  wire: [gemini → anthropic, gemini → openai-*]
  reason: The `parts` of a function's response are left out.
- loss: [result lost, call-dropped, duplicate-result]
  wire: gemini → anthropic
  scenario: parallel-images
  reason: A call's id is made of its tool's name, so two calls of one tool share it.
- loss: duplicate-call-id
  wire: gemini → anthropic
  scenario: two-rounds
  reason: A call's id is made of its tool's name, so two calls of one tool share it.
