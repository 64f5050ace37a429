"""A review as text, Markdown or JSON. `wording` holds what they and the HTML page say alike."""
