// A small agent harness on the Vercel AI SDK. Its one tool fails on one page, and still has a screenshot to show.
//
//   node harness.ts anthropic|openai-chat|openai-responses|gemini [--broken] [--stream]
import { readFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { anthropic } from "@ai-sdk/anthropic";
import { createGoogle } from "@ai-sdk/google";
import { openai } from "@ai-sdk/openai";
import { generateText, streamText, tool, type ModelMessage, type ToolResultPart } from "ai";
import { z } from "zod";

type Outcome = { toolCallId: string; toolName: string; text: string; image: Buffer; failed: boolean };

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: { broken: { type: "boolean" }, stream: { type: "boolean" } },
});

// The Anthropic and OpenAI providers read their base URL from the environment. Google's has to be told.
const google = createGoogle({ baseURL: process.env.GOOGLE_GEMINI_BASE_URL });
const model = {
  anthropic: anthropic("claude-sonnet-4-6"),
  "openai-chat": openai.chat("gpt-5"),
  "openai-responses": openai.responses("gpt-5"),
  gemini: google("gemini-3.5-flash"),
}[positionals[0]];
if (!model) throw new Error("name a provider: anthropic, openai-chat, openai-responses or gemini");

const tools = {
  screenshot: tool({ description: "Take a screenshot of a page.", inputSchema: z.object({ page: z.string() }) }),
};

function screenshot(call: { toolCallId: string; toolName: string; input: unknown }): Outcome {
  const { toolCallId, toolName } = call;
  const failed = (call.input as { page: string }).page === "checkout";
  const image = readFileSync(new URL("checkout.png", import.meta.url));
  return { toolCallId, toolName, text: failed ? "timed out" : "loaded", image, failed };
}

// Images follow the results in a user message, which all four wires show to the model.
function answer(outcomes: Outcome[]): ModelMessage[] {
  const results = outcomes.map(({ toolCallId, toolName, text, failed }): ToolResultPart => {
    return { type: "tool-result", toolCallId, toolName, output: { type: failed ? "error-text" : "text", value: text } };
  });
  // The bug: a failure is taken for its text alone.
  const shown = flags.broken ? outcomes.filter(({ failed }) => !failed) : outcomes;
  const images = shown.map(({ image }) => ({ type: "file" as const, data: image, mediaType: "image/png" }));
  const answers: ModelMessage[] = [{ role: "tool", content: results }];
  return images.length > 0 ? [...answers, { role: "user", content: images }] : answers;
}

const messages: ModelMessage[] = [{ role: "user", content: "Check the checkout page." }];
while (true) {
  const request = { model, tools, messages };
  const reply = flags.stream ? streamText(request) : await generateText(request);
  const calls = await reply.toolCalls;
  if (calls.length === 0) {
    console.log(await reply.text);
    break;
  }
  messages.push(...(await reply.response).messages, ...answer(calls.map(screenshot)));
}
