// As much of the SDK that Copilot CLI lends its extensions as this one uses.

declare module "@github/copilot-sdk/extension" {
  interface Session {
    sessionId: string;
    send(message: { prompt: string }): Promise<string>;
    on(listener: (event: { type: string; agentId?: string }) => void): () => void;
  }

  export function joinSession(config: object): Promise<Session>;
}
