/* exported clock */

/**
 * Lets the crawler skip the time in which a page only waits for its timers.
 *
 * The page's real timers stay set, but for slow intervals once they have run early. Skipping runs
 * timers early, in order, each in a task of its own, and moves the clocks to match. It stops as soon
 * as the page may have asked for something, since time must never jump past an answer.
 *
 * @param {ReturnType<typeof natives>} kit
 * @param {(news: 'timer' | 'storm') => void} announce tells the crawler that a timer is due sooner
 *   than it was last told, or that there are too many to skip
 */
function clock({ apply, construct, bare, describe, overrides }, announce) {
  /** Timers known at once, and run early. A storm of more is left to real time. */
  const [MOST_TIMERS, MOST_RUNS] = [4000, 10000];
  /**
   * Stops in one realm for animation frames, idle periods, those that are late, timers' background work,
   * such work that follows no timer or answer, time-outs of a new length and of a familiar one, and yields.
   */
  const allowed = { frames: 24, idle: 24, lateIdle: 24, work: 40, moreWork: 50, guards: 60, moreGuards: 60, yields: 50 };
  /** A shorter timer is no time-out for an answer. */
  const SHORTEST_GUARD = 250;
  /** A length that has stopped so many skips for nothing is a poller's. */
  const MOST_IN_VAIN = 3;
  /** So many uses of one length, or ticks of one interval, make a poller. */
  const POLLS = 64;
  /** A shorter timer only yields, and is left to real time. So many in a row, and it takes this long anyway. */
  const [SHORTEST_TIMER, NESTED] = [4, 5];
  /** How far two readings of the page's clock may be off. A timer of ours that must follow the page's allows for it. */
  const COARSENESS = 0.5;
  /** The real time that background work is given. */
  const WORK_MS = 40;
  /** How long an event loop that never runs empty is waited for. */
  const DRAIN_MS = 20;
  /** A skip that has taken so much real time stops, or the crawler would take the realm for stuck. */
  const LONGEST_SKIP_MS = 2000;
  /** How often time-outs that are just due go first between two early runs. A page may always have one. */
  const MOST_TURNS = 12;

  const global = /** @type {any} */ (globalThis);
  const { setTimeout: realTimeout, clearTimeout: cancel, navigation, Promise } = global;
  const { requestAnimationFrame: onFrame, requestIdleCallback: onIdle } = global;
  const realNow = performance.now.bind(performance);
  const realDate = Date.now;
  const { ceil, floor, max } = Math;
  const { addEventListener } = EventTarget.prototype;
  const { createTask } = global.console;
  const postTask = global.scheduler.postTask.bind(global.scheduler);
  const LAST = Object.assign(bare(), { priority: 'background' });

  /**
   * @typedef {object} Timer
   * @property {any} args what the page passed
   * @property {{ run: (work: () => number) => number }} caller tells DevTools who set it
   * @property {number} due on the page's clock
   * @property {number} realDue when the real timer fires next; never, for an interval that we have taken over
   * @property {number} slack how much later than that it may fire, if the process lost its core while it was set
   * @property {number} every 0 for a timeout
   * @property {number} ticks how often it has run early
   * @property {number} early the real timer that runs it ahead of time
   */
  /** @type {Record<string, Timer>} */
  const timers = bare();
  /** The ids of the sensor's own timers, which a page that clears every id must not reach. */
  const ours = bare();
  /** How often each length of time-out has been set. */
  const uses = bare();
  /** The same, for every timer that may be run early. */
  const sets = bare();
  /** How many skips each has stopped for nothing. */
  let delays = bare();
  /** The lengths that stop this skip, and those that stopped the last when nothing else did. */
  let [guards, lastGuards] = [bare(), bare()];
  let size = 0;
  let runs = 0;
  /** Whole milliseconds, as `Date.now` must stay whole. */
  let skipped = 0;
  /** When the crawler believes the next timer is due. */
  let told = Infinity;
  let storm = false;
  /** What the page has started since the last look. */
  const started = { request: false, guard: false, work: false, frame: false, idle: false };
  /** When the time is up for the last unseen work since then; 0 if there was none. */
  let workingUntil = 0;
  /** The yields in a row, and when those since the last look will have run; 0 if there were none. */
  let [yields, yieldingUntil] = [0, 0];

  /** Of the realms without timers, the crawler asks only the top frame. */
  function askForSkip() {
    if (told !== Infinity || global.top === global) return;
    announce('timer');
    told = -Infinity;
  }

  /** @param {boolean} isUnseen whether the crawler hears nothing of its end */
  function startWork(isUnseen) {
    started.work = true;
    if (!isUnseen) return;
    workingUntil = realNow() + WORK_MS;
    askForSkip();
  }

  /**
   * @param {boolean} byTimer whether a timer has been run early since the last look
   * @param {boolean} byAnswer whether an answer has come
   * @returns {number | null} how long to wait for the work that has begun since, if any
   */
  function takeWork(byTimer, byAnswer) {
    const isWorking = byTimer ? started.work && allowed.work-- > 0 : workingUntil > 0 && (byAnswer || allowed.moreWork-- > 0);
    const wait = byTimer ? WORK_MS : max(0, ceil(workingUntil - realNow()));
    started.work = false;
    workingUntil = 0;
    // With no time left, a worker may still be busy.
    return isWorking ? wait : null;
  }

  /** @type {(callback: () => void, delay: number) => number} */
  function later(callback, delay) {
    const id = realTimeout(callback, delay);
    ours[id] = true;
    return id;
  }

  function giveUp() {
    storm = true;
    announce('storm');
  }

  /**
   * Busy pollers run less and less often while time is skipped, or they would cost seconds.
   * @param {number} count how often this one has been set, or has ticked
   */
  const shortest = (count) => (runs < (count < POLLS ? 2000 : 300) ? SHORTEST_TIMER : runs < 700 ? 100 : 1000);

  /**
   * A page can ask in ways that no wrapper sees, such as `import()` or a message to another frame.
   * But skipping only does harm if it also sets a time-out, so a new one stops the skip.
   * @param {number} delay
   */
  function noteGuard(delay) {
    if (delay < SHORTEST_GUARD || (delays[delay] = (delays[delay] ?? 0) + 1) > MOST_IN_VAIN) return;
    const isNew = (uses[delay] = (uses[delay] ?? 0) + 1) <= MOST_IN_VAIN;
    if (allowed[isNew ? 'guards' : 'moreGuards']-- <= 0) return;
    started.guard = guards[delay] = true;
    started.work ||= global.length > 0 || (global.top !== undefined && global.top !== global);
  }

  // A window that hears from another may be in a dialogue with it.
  const senderOf = /** @type {Function} */ (describe(MessageEvent.prototype, 'source')?.get);
  /** @param {Event} event */
  const heard = (event) => event.isTrusted && apply(senderOf, event, []) !== global && (delays = bare());
  if (global.top) apply(addEventListener, global, ['message', heard, true]);

  /** @type {(args: any, delay: number) => any} */
  const withDelay = (args, delay) => ({ __proto__: null, ...args, 1: delay, length: max(args.length, 2) });

  /** @type {(repeats: boolean) => (native: Function, receiver: any, args: any) => number} */
  const set = (repeats) => (native, receiver, args) => {
    // The page's `valueOf` must run only once.
    if (args.length > 1 && typeof args[1] === 'object') args[1] = +args[1];
    if (receiver && receiver !== global) return apply(native, receiver, args);
    const asked = args.length > 1 && (typeof args[1] === 'number' || typeof args[1] === 'string') ? max(0, +args[1] | 0) : 0;
    const wait = yields + 1 < NESTED ? asked : SHORTEST_TIMER;
    // A yield that can no longer be waited for becomes the shortest timer, and so keeps its turn.
    const isLengthened = asked < SHORTEST_TIMER && !repeats && wait > 0 && allowed.yields <= 0 && !storm && args.length > 0;
    const wish = isLengthened ? SHORTEST_TIMER : asked;
    if (isLengthened) args = withDelay(args, wish);
    const now = realNow();
    const id = apply(native, receiver, args);
    const slack = realNow() - now + COARSENESS;
    if (wish < SHORTEST_TIMER && !repeats) {
      yields++;
      yieldingUntil = max(yieldingUntil, now + (wait > 0 ? wait + slack : 0));
      askForSkip();
      return id;
    }
    if (size % MOST_TIMERS === MOST_TIMERS - 1 && !storm && (soonest(), size >= MOST_TIMERS / 2)) giveUp();
    if (storm) return id;
    const due = now + skipped + max(wish, shortest((sets[asked] = (sets[asked] ?? 0) + 1)));
    const every = repeats ? max(wish, SHORTEST_TIMER) : 0;
    timers[id] = { args, caller: createTask('timer'), due, realDue: now + wish, slack, every, ticks: 0, early: 0 };
    size++;
    noteGuard(wish);
    if (due < told) {
      announce('timer');
      told = -Infinity;
    }
    return id;
  };
  const setOnce = (overrides['Window.setTimeout'] = set(false));
  overrides['Window.setInterval'] = set(true);
  overrides['Window.clearTimeout'] = overrides['Window.clearInterval'] = (native, receiver, args) => {
    if (receiver && receiver !== global) return apply(native, receiver, args);
    if (args.length && typeof args[0] === 'object') args[0] = +args[0];
    const id = args.length && (typeof args[0] === 'number' || typeof args[0] === 'string') ? args[0] : 0;
    if (ours[id]) return undefined;
    if (timers[id]?.early) cancel(timers[id].early);
    if (timers[id]) size--;
    delete timers[id];
    return apply(native, receiver, args);
  };
  overrides['Scheduler.postTask'] = (native, receiver, args) => {
    const options = args.length > 1 ? args[1] : undefined;
    if (!(options?.delay > 0)) return apply(native, receiver, args);
    const post = () => apply(native, receiver, [args[0], { ...options, delay: 0 }]);
    return new Promise((/** @type {Function} */ resolve) => setOnce(realTimeout, global, [() => resolve(post()), options.delay]));
  };
  overrides['Window.requestAnimationFrame'] = overrides['ResizeObserver.observe'] = (native, receiver, args) => {
    started.frame = true;
    return apply(native, receiver, args);
  };
  overrides['Window.requestIdleCallback'] = (native, receiver, args) => {
    started.idle = true;
    if (allowed.idle > 0) askForSkip();
    else startWork(true);
    return apply(native, receiver, args);
  };
  const isPicture = Object.prototype.isPrototypeOf.bind(global.HTMLImageElement?.prototype ?? bare());
  const startDecoding = () => startWork(true);
  overrides['HTMLImageElement.decode'] = (native, receiver, args) => {
    // The work begins only once the picture has come.
    if (isPicture(receiver)) apply(addEventListener, receiver, ['load', startDecoding]);
    return apply(native, receiver, args);
  };
  /** Whether the next answer may be one that the browser goes on to store. */
  let isCaching = false;
  overrides['Cache.add'] = overrides['Cache.addAll'] = (native, receiver, args) => {
    isCaching = true;
    return apply(native, receiver, args);
  };
  overrides['Performance.now'] = (native, receiver) => apply(native, receiver, []) + skipped;
  overrides['Date.now'] = () => realDate() + skipped;
  overrides['Date.constructor'] = (native, target, args) => {
    if (!target) return `${construct(native, [realDate() + skipped])}`;
    return construct(native, args.length ? args : [realDate() + skipped], target);
  };

  /** When the last of the time-outs that were left to real time is due; 0 once it has had its turn. */
  let lapsing = 0;

  /**
   * Forgets what real time has run, or is about to.
   * @returns {string | undefined} the id of the timer that is due first
   */
  function soonest() {
    const now = realNow() + 1;
    let first;
    size = 0;
    for (const id in timers) {
      const timer = timers[id];
      if (timer.realDue <= now && !timer.every) {
        lapsing = max(lapsing, timer.realDue && timer.realDue + timer.slack);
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
    skipped += max(0, ceil(timer.due - realNow() - skipped));
    runs++;
    yields = 0;
    if (timer.every >= SHORTEST_GUARD) {
      // Its real ticks would come between ours, and before the answers that it checks for.
      cancel(+id);
      timer.realDue = Infinity;
      timer.due = max(timer.due + timer.every, realNow() + skipped + SHORTEST_TIMER);
    } else if (timer.every) {
      timer.due += max(timer.every, shortest(++timer.ticks));
    } else {
      cancel(+id);
      timer.realDue = 0;
    }
    timer.early = timer.caller.run(() => apply(realTimeout, global, withDelay(timer.args, 0)));
  }

  let keeper = 0;
  /** Between skips, timers that were set before one are due sooner than their real timers know. */
  function keepOrder() {
    let first;
    for (const id in timers) {
      const { due, realDue, every } = timers[id];
      const isOurs = storm ? realDue === Infinity : !every || every >= SHORTEST_GUARD;
      const isAhead = isOurs && realDue > realNow() + 1 && due - skipped < realDue - 4;
      if (isAhead && (first === undefined || due < timers[first].due)) first = id;
    }
    if (first === undefined) return;
    const wait = timers[first].due - skipped - realNow();
    if (wait <= 0) runEarly(first);
    keeper = later(keepOrder, ceil(wait));
  }

  let step = () => {};

  /** A task between two timers keeps the browser from adding 4 ms to each. */
  const nextTask = () => void postTask(() => step());

  /**
   * Goes on when `schedule` calls back, or after `most` milliseconds anyway.
   * @param {(callback: () => void) => void} schedule
   * @param {number} most
   */
  function after(schedule, most) {
    let called = false;
    const once = () => called || ((called = true), cancel(anyway), later(nextTask, 0));
    const anyway = later(once, most);
    schedule(once);
  }

  /** Hidden frames get no animation frame. */
  function nextFrame() {
    started.frame = false;
    after(onFrame, 120);
  }

  let isIdleOwed = false;
  /** A page that is always busy has none. */
  function nextIdlePeriod() {
    started.idle = false;
    // After an input event, Chromium may begin no more idle periods until it has drawn a frame.
    if (isIdleOwed) onFrame(() => {});
    isIdleOwed = true;
    after((callback) => onIdle(() => ((isIdleOwed = false), callback())), 120);
  }

  let pinned = false;
  /** @param {any} event */
  const stayPut = (event) => pinned && !event.destination.sameDocument && event.preventDefault();

  /**
   * Skips up to `span` milliseconds. A skip of nothing first lets the event loop run empty.
   * @param {number} span
   * @param {boolean} pin whether to keep the page from reloading or moving on meanwhile
   * @param {boolean} answered whether an answer has come since the last skip
   * @param {(went: number, next: number, working: number | null) => void} done gets the time skipped, the
   *   time to the next timer (-1 for none), and the time to wait for background work (null for none)
   */
  function skip(span, pin, answered, done) {
    const end = skipped + floor(span);
    const ranBefore = runs;
    let turns = 0;
    told = -Infinity;
    cancel(keeper);
    if (answered) for (const delay in lastGuards) delays[delay] = 0;
    if (answered && isCaching) startWork(true);
    isCaching &&= !answered;
    pinned = pin && navigation !== undefined && global.top === global;
    if (pinned) apply(addEventListener, navigation, ['navigate', stayPut]);
    const stopAt = realNow() + LONGEST_SKIP_MS;
    /** @type {(next: number, working: number | null) => void} */
    const stop = (next, working) => {
      lastGuards = started.request ? bare() : guards;
      guards = bare();
      started.request = started.guard = pinned = false;
      keepOrder();
      done(skipped - end + floor(span), next, working);
    };
    step = () => {
      if (realNow() > stopAt) return stop(0, null);
      if (started.frame && allowed.frames-- > 0) return nextFrame();
      if ((started.idle && allowed.idle-- > 0) || (isIdleOwed && allowed.lateIdle-- > 0)) return nextIdlePeriod();
      const yielding = yieldingUntil && ceil(yieldingUntil - realNow());
      if (yieldingUntil && ((yielding <= 0 && yields < NESTED) || allowed.yields-- > 0)) {
        later(nextTask, yielding);
        return void (yieldingUntil = 0);
      }
      yieldingUntil = 0;
      // A lengthened yield goes on with its row, unless it is run early.
      if (allowed.yields > 0) yields = 0;
      if (runs >= MOST_RUNS && !storm) giveUp();
      const id = storm ? undefined : soonest();
      if (lapsing && turns++ < MOST_TURNS) {
        later(nextTask, ceil(lapsing - realNow()));
        return void (lapsing = 0);
      }
      const working = takeWork(runs > ranBefore, answered);
      const due = id === undefined ? Infinity : timers[id].due;
      if (!started.request && !started.guard && working === null) {
        if (id !== undefined && due - realNow() <= end) {
          runEarly(id);
          turns = 0;
          return void later(nextTask, 0);
        }
        const jump = end - skipped;
        skipped = max(skipped, end);
        // An animation that watches the clock gets to see the jump.
        if (jump >= 1000 && started.frame) return nextFrame();
      }
      told = due;
      stop(id === undefined ? -1 : max(0, due - realNow() - skipped), working);
    };
    if (span) nextTask();
    else after((callback) => postTask(callback, LAST), DRAIN_MS);
  }

  return { started, startWork, skip, later };
}
