// Ways to do something once for many requests.

/**
 * Runs `work` at once if it is at rest, and otherwise once more, `gap` milliseconds after it ends.
 * @param {number} gap
 * @param {() => Promise<void>} work
 */
export function paced(gap, work) {
  let busy = false;
  let asked = false;
  return async () => {
    asked = true;
    if (busy) return;
    busy = true;
    try {
      while (asked) {
        asked = false;
        await work();
        await new Promise((resolve) => setTimeout(resolve, gap));
      }
    } finally {
      busy = false;
    }
  };
}

/**
 * Runs `draw` before the next frame. A hidden tab draws nothing, and catches up when it is shown.
 * @param {() => void} draw
 * @param {AbortSignal} [signal]
 */
export function painter(draw, signal) {
  let owed = false;
  let booked = false;
  const book = () => {
    if (booked || !owed || document.hidden) return;
    booked = true;
    requestAnimationFrame(() => {
      booked = owed = false;
      if (!signal?.aborted) draw();
    });
  };
  document.addEventListener("visibilitychange", book, { signal });
  return () => {
    owed = true;
    book();
  };
}

const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");

export const mayMove = () => !reducedMotion.matches && !document.hidden;

/**
 * Calls `step` each frame with a progress that eases from 0 to 1. Returns a way to stop.
 * @param {(progress: number) => void} step
 */
export function glide(step) {
  const DURATION = 320;
  const began = performance.now();
  let frame = 0;
  const advance = () => {
    const elapsed = mayMove() ? Math.min(1, (performance.now() - began) / DURATION) : 1;
    step(1 - (1 - elapsed) ** 3);
    if (elapsed < 1) frame = requestAnimationFrame(advance);
  };
  advance();
  return () => cancelAnimationFrame(frame);
}
