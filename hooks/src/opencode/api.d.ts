// As much of OpenCode's plugin API as the plugin uses.

export type Rules = { [pattern: string]: string | Rules };

export interface UserMessage {
  id: string;
  sessionID: string;
  agent: string;
  model: { providerID: string; modelID: string; variant?: string };
  tools?: Record<string, boolean>;
}

export interface ToolCall {
  tool: string;
  sessionID: string;
  callID: string;
}

interface Part {
  id: string;
  sessionID: string;
  messageID: string;
  type: string;
  text?: string;
  synthetic?: boolean;
  ignored?: boolean;
}

type Reply<T = unknown> = Promise<{ data?: T; error?: unknown }>;

interface Client {
  session: {
    get(request: { path: { id: string } }): Reply<{ parentID?: string }>;
    promptAsync(request: { path: { id: string }; body: object }): Reply;
  };
  tui: {
    publish(request: { body: { type: string; properties: object } }): Reply;
    showToast(request: { body: { message: string; variant: "info" } }): Reply;
  };
}

interface Hooks {
  dispose(): Promise<void>;
  config(config: { mcp?: Record<string, object>; permission?: Rules | string }): Promise<void>;
  event(input: {
    event: { type: string; properties: { sessionID?: string; error?: { name: string } } };
  }): Promise<void>;
  "chat.message"(input: { sessionID: string }, output: { message: UserMessage; parts: Part[] }): Promise<void>;
  "chat.params"(input: { sessionID: string }): Promise<void>;
  "tool.execute.before"(call: ToolCall, output: { args: unknown }): Promise<void>;
  "tool.execute.after"(
    call: ToolCall & { args: unknown },
    result?: { output?: string; content?: { type: string; text: string }[] },
  ): Promise<void>;
}

export type Plugin = (context: { client: Client; directory: string }) => Promise<Hooks>;
