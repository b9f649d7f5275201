import type { On, RenderPropsOf } from "claude-code";
import { type Engine, type TestBody, expect, mock, test as declare } from "claude-code/testing";

/** Each move of the clock takes real time, and the default limit is too short for a busy machine. */
const test = (name: string, body: TestBody) => declare(name, { timeoutMs: 60_000 }, body);

/** Stands in for `synapse band`: it prints one piece a second, and exits a second after the last. */
function world(on: On, pieces: string[]) {
  const clock = mock.clock(on);
  const toasts: string[] = [];
  const spawned: (readonly string[])[] = [];
  on("session.start", (_, e) => ({ cwd: e.cwd }));
  on("ui.render", ($, e) => $.ui.resolve(e).Box({}));
  on("ui.toast", (_, e) => {
    toasts.push(e.text);
    return { value: undefined };
  });
  on("process.spawn", async function* (_, e) {
    spawned.push(e.argv);
    for (const text of pieces) {
      await clock.sleep(1000);
      yield { stream: "stdout", text };
    }
    await clock.sleep(1000);
    return { value: { code: 0, signal: null } };
  });
  return { clock, toasts, spawned };
}

/** Starts a session, and returns the means to read its band. */
async function start($: Engine, hasSurvey = false) {
  await $.session.start({ cwd: "/", surface: "terminal", isInteractive: true });
  const props = { hasSurvey } as RenderPropsOf["AbovePrompt"];
  const ui = await $.ui.mount({ plugin: "synapse-band", surface: "terminal", component: "AbovePrompt", props });
  return async () => (await ui.find({ type: "Text" }))?.text;
}

test("the band follows the updates, however they are cut, and an empty one is not drawn", async ($, on) => {
  const { clock } = world(on, ['{"band":"reads', ' web"}\n', '{"band":"reads docs"}\n{"band":""}\n']);
  const band = await start($);

  await clock.advance(1000);
  expect(await band()).toBeUndefined();
  await clock.advance(1000);
  expect(await band()).toBe("reads web");
  await clock.advance(1000);
  expect(await band()).toBeUndefined();
});

test("a toast leaves the band as it is", async ($, on) => {
  const { clock, toasts } = world(on, ['{"band":"reads web"}\n{"toast":"message from web"}\n']);
  const band = await start($);

  await clock.advance(1000);

  expect(toasts).toEqual(["message from web"]);
  expect(await band()).toBe("reads web");
});

test("the band makes way for a survey", async ($, on) => {
  const { clock } = world(on, ['{"band":"reads web"}\n']);
  const band = await start($, true);

  await clock.advance(1000);

  expect(await band()).toBeUndefined();
});

test("a feed that ends takes its band with it, and is started again", async ($, on) => {
  const { clock, spawned } = world(on, ['{"band":"reads web"}\n']);
  const band = await start($);

  await clock.advance(2000);
  expect(await band()).toBeUndefined();
  expect(spawned).toEqual([["synapse", "band"]]);

  await clock.advance(31_000);
  expect(await band()).toBe("reads web");
});

test("a headless run starts no process", async ($, on) => {
  const { clock, spawned } = world(on, []);

  await $.session.start({ cwd: "/", surface: null, isInteractive: false });
  await clock.settle();

  expect(spawned).toEqual([]);
});
