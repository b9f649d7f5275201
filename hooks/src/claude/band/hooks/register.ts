// Written by `synapse setup`, which replaces this file.
//
// Draws what `synapse band` prints. That process decides what to say, and sleeps until the broker has news.

import type { Register } from "claude-code";

/** Setup puts the absolute path here. */
const PROGRAM = "synapse";
const RESTART_MS = 30_000;

/** One line of `synapse band`. An empty band is not drawn. */
type Update = { band?: string; toast?: string };

export const register: Register = (on) => {
  let band = "";

  on("session.start", async ($, e, next) => {
    const started = await next(e);

    const show = (update: Update) => {
      if (update.toast) $.ui.toast(update.toast);
      if (update.band !== undefined && update.band !== band) {
        band = update.band;
        $.ui.invalidate("ui.render");
      }
    };

    const follow = async () => {
      let unfinished = "";
      try {
        for await (const { stream, text } of $.process.spawn({ argv: [PROGRAM, "band"] })) {
          if (stream !== "stdout") continue;
          const lines = (unfinished + text).split("\n");
          unfinished = lines.pop() ?? "";
          for (const line of lines) show(JSON.parse(line) as Update);
        }
      } catch (error) {
        // The hooks tell the person when Synapse is broken.
        $.ui.log(String(error), { to: "debug" });
      }
      show({ band: "" });
      $.clock.after(RESTART_MS, follow);
    };

    if (e.isInteractive) void follow();
    return started;
  });

  on("ui.render", { component: "AbovePrompt" }, ($, e, next) => {
    if (!band || e.props.hasSurvey) return next(e);
    const { Text } = $.ui.resolve(e);
    return Text({ dimColor: true, wrap: "truncate-end", children: band });
  });
};
