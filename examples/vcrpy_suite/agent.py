"""One round of tool use on OpenAI's Responses API. This stands for your code."""

import base64

import openai

PNG = base64.b64decode("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC")
TOOLS = [{"type": "function", "name": "screenshot", "parameters": {"type": "object", "properties": {}}}]


def ask(question):
    client = openai.OpenAI()
    reply = client.responses.create(model="gpt-4.1", tools=TOOLS, input=question)
    text = {"type": "input_text", "text": "The checkout page."}
    image = {"type": "input_image", "image_url": f"data:image/png;base64,{base64.b64encode(PNG).decode()}"}
    result = {"type": "function_call_output", "call_id": reply.output[0].call_id, "output": [text, image]}
    reply = client.responses.create(model="gpt-4.1", tools=TOOLS, input=[result], previous_response_id=reply.id)
    return reply.output_text
