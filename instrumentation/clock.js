/* exported clock */

/**
 * Lets the crawler skip the time in which a page only waits for its timers.
 *
 * The page's real timers stay set. Skipping runs them early, in order, each in a task of its own,
 * and moves the clocks to match. It stops as soon as the page may have asked for something, since
 * time must never jump past an answer.
 *
 * @param {ReturnType<typeof natives>} kit
 * @param {(news: 'timer' | 'storm') => void} announce tells the crawler that a timer is due sooner
 *   than it was last told, or that there are too many to skip
 */
function clock({ apply, construct, bare, overrides }, announce) {
  /** Timers known at once. A storm of more, or of more runs, is left to real time. */
  const MOST_TIMERS = 4000;
  /** Timers run early in one realm. */
  const MOST_RUNS = 2500;
  /** Animation frames and background work waited for in one realm. */
  const MOST_WAITS = 24;

  const global = globalThis;
  const { setTimeout: later, clearTimeout: cancel, requestAnimationFrame: onFrame } = global;
  const realNow = performance.now.bind(performance);
  const realDate = Date.now;
  const { floor, max } = Math;
  const Channel = MessageChannel;
  const port1 = /** @type {Function} */ (Object.getOwnPropertyDescriptor(Channel.prototype, 'port1')?.get);
  const port2 = /** @type {Function} */ (Object.getOwnPropertyDescriptor(Channel.prototype, 'port2')?.get);
  const listen = /** @type {Function} */ (Object.getOwnPropertyDescriptor(MessagePort.prototype, 'onmessage')?.set);
  const { postMessage } = MessagePort.prototype;

  /**
   * @typedef {object} Timer
   * @property {any} args what the page passed
   * @property {number} due on the page's clock
   * @property {number} realDue when the real timer fires next
   * @property {number} every 0 for a timeout
   * @property {number} early the real timer that runs it ahead of time
   */
  /** @type {Record<string, Timer>} */
  const timers = bare();
  let size = 0;
  let skipped = 0;
  let runs = 0;
  let waits = 0;
  /** When the crawler believes the next timer is due. */
  let told = Infinity;
  /** What the page has started since the last look. */
  const started = { request: false, work: false, frame: false };

  let storm = false;
  function giveUp() {
    storm = true;
    announce('storm');
  }

  /** Busy pollers run less and less often while time is skipped, or they would cost seconds. */
  const shortest = () => (runs < 300 ? 4 : runs < 700 ? 100 : 1000);

  /** @type {(repeats: boolean) => typeof overrides[string]} */
  const set = (repeats) => (native, receiver, args) => {
    const now = realNow();
    const id = apply(native, receiver, args);
    const wish = args.length > 1 && (typeof args[1] === 'number' || typeof args[1] === 'string') ? +args[1] | 0 : 0;
    if ((receiver && receiver !== global) || (wish < 4 && !repeats)) return id;
    if (size % MOST_TIMERS === MOST_TIMERS - 1 && !storm && (soonest(), size >= MOST_TIMERS / 2)) giveUp();
    if (storm) return id;
    const due = now + skipped + max(wish, shortest());
    timers[id] = { args, due, realDue: now + wish, every: repeats ? max(wish, 4) : 0, early: 0 };
    size++;
    if (due < told) {
      if (told !== -Infinity) announce('timer');
      told = -Infinity;
    }
    return id;
  };
  overrides['Window.setTimeout'] = set(false);
  overrides['Window.setInterval'] = set(true);
  overrides['Window.clearTimeout'] = overrides['Window.clearInterval'] = (native, receiver, args) => {
    const id = args.length && (typeof args[0] === 'number' || typeof args[0] === 'string') ? args[0] : 0;
    if (timers[id]?.early) cancel(timers[id].early);
    if (timers[id]) size--;
    delete timers[id];
    return apply(native, receiver, args);
  };
  overrides['Window.requestAnimationFrame'] = (native, receiver, args) => {
    started.frame = true;
    return apply(native, receiver, args);
  };
  overrides['Performance.now'] = (native, receiver) => apply(native, receiver, []) + skipped;
  overrides['Date.now'] = () => realDate() + skipped;
  overrides['Date.constructor'] = (native, target, args) => {
    if (!target) return `${construct(native, [realDate() + skipped])}`;
    return construct(native, args.length ? args : [realDate() + skipped], target);
  };

  /**
   * Forgets what real time has run.
   * @returns {string | undefined} the id of the timer that is due first
   */
  function soonest() {
    const now = realNow() + 1;
    let first;
    size = 0;
    for (const id in timers) {
      const timer = timers[id];
      if (timer.realDue <= now && !timer.every) {
        delete timers[id];
        continue;
      }
      if (timer.realDue <= now) {
        const ticks = floor((now - timer.realDue) / timer.every) + 1;
        timer.realDue += ticks * timer.every;
        timer.due += ticks * timer.every;
      }
      size++;
      if (first === undefined || timer.due < timers[first].due) first = id;
    }
    return first;
  }

  /** @param {string} id */
  function runEarly(id) {
    const timer = timers[id];
    skipped += max(0, floor(timer.due - realNow() - skipped) + 1);
    runs++;
    if (timer.every) {
      timer.due += max(timer.every, shortest());
    } else {
      cancel(+id);
      timer.realDue = 0;
    }
    timer.args[1] = 0;
    timer.early = apply(later, global, timer.args);
  }

  /** @type {MessagePort | undefined} */
  let port;
  let step = () => {};

  /** A message between two timers keeps the browser from adding 4 ms to each. */
  function nextTask() {
    if (!port) {
      const channel = new Channel();
      apply(listen, apply(port1, channel, []), [() => step()]);
      port = apply(port2, channel, []);
    }
    apply(postMessage, port, [0]);
  }

  /**
   * Calls `then` after an animation frame, or soon anyway, since hidden frames get none.
   * @param {() => void} then
   */
  function afterFrame(then) {
    let called = false;
    const once = () => called || ((called = true), later(then, 0));
    onFrame(once);
    later(once, 120);
  }

  /**
   * Skips up to `span` milliseconds.
   * @param {number} span
   * @param {(went: number, next: number, working: boolean) => void} done gets the time skipped, the
   *   time to the next timer (-1 for none), and whether the page has started background work
   */
  function skip(span, done) {
    const start = skipped;
    const ranBefore = runs;
    told = -Infinity;
    step = () => {
      if (started.frame && waits++ < MOST_WAITS) {
        started.frame = false;
        return afterFrame(nextTask);
      }
      if (runs === MOST_RUNS && !storm) giveUp();
      const id = storm ? undefined : soonest();
      const working = started.work && runs > ranBefore && waits++ < MOST_WAITS;
      started.work = false;
      const due = id === undefined ? Infinity : timers[id].due;
      if (!started.request && !working) {
        if (id !== undefined && due - realNow() <= start + span) {
          runEarly(id);
          return void later(nextTask, 0);
        }
        if (id !== undefined) skipped = max(skipped, start + span);
      }
      told = due;
      started.request = false;
      done(skipped - start, id === undefined ? -1 : max(0, due - realNow() - skipped), working);
    };
    nextTask();
  }

  return { started, skip };
}
