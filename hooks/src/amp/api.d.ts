// As much of Amp's plugin API as the plugin uses.

interface Message {
  role: string;
  content: { type: string; text?: string; name?: string; input?: unknown }[];
}

interface Events {
  "agent.start": { message: string };
  "tool.result": { tool: string; toolUseID: string; input: unknown };
  "agent.end": { messages: Message[] };
}

export interface Amp {
  on<Name extends keyof Events>(
    name: Name,
    handler: (event: Events[Name] & { thread: { id: string } }) => Promise<object | void>,
  ): void;
}
