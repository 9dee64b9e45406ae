/* exported sensor */

/**
 * Records which scripts call the catalogue's APIs. It runs before anything else in every frame and
 * worker, and its result is bound to a secret name that only the crawler knows.
 *
 * Records go out as JSON lists through a DevTools binding; `src/browser/record/calls.rs` reads them.
 * One whose stack has code without an address goes through the console, which attaches the stack.
 *
 * @param {string} secret the name of this function's result; with `_` added, that of the binding
 * @param {[string, (string | number)[]][]} catalogue each interface, with its members' names and marks
 * @param {{ natives: typeof natives, stacks: typeof stacks, clock: typeof clock, disguise: typeof disguise,
 *   luck: typeof luck }} parts
 */
function sensor(secret, catalogue, parts) {
  // The marks of `src/browser/catalogue.rs`.
  const [WRITE, IDENTIFIES, REQUESTS, WORKS, UNWRAPPED, FIRST, SECOND, RESULT] = [1, 2, 4, 8, 16, 32, 64, 128];
  const LONGEST_VALUE = 65536;
  const BATCH_MS = 250;
  /** Characters of values kept for each API in one realm; each value counts 100 more. */
  const MOST_KEPT = 200000;
  /** Reads of one `location` member that are watched; each costs 50 microseconds. */
  const MOST_LOCATION_READS = 1000;

  const global = /** @type {any} */ (globalThis);
  const send = global[`${secret}_`];
  delete global[`${secret}_`];
  const sendWithStack = global.console.context(secret).debug;
  const { queueMicrotask: soon, debug, undebug } = global;
  const quote = JSON.stringify;
  const isWorker = typeof document === 'undefined';

  const kit = parts.natives();
  const { apply, construct, bare, cut, defineProperty, describe, overrides } = kit;
  const readStack = parts.stacks(kit);
  /** @param {string} news */
  const announce = (news) => send(`[{"${news}":null}]`);
  const { started, startWork, skip, later } = parts.clock(kit, announce);
  parts.disguise(kit);
  parts.luck(kit);

  // The browser does not say whether anyone waits for the rest of an answer.
  /** @type {(kind: any, how: 'stream' | 'whole' | 'stored', when?: (args: any) => boolean) => typeof overrides[string]} */
  const reading = (kind, how, when) => {
    const urlOf = /** @type {Function} */ (describe(kind.prototype, 'url')?.get);
    const isOne = Object.prototype.isPrototypeOf.bind(kind.prototype);
    return (native, receiver, args) => {
      const result = apply(native, receiver, args);
      const url = (!when || when(args)) && isOne(receiver) && apply(urlOf, receiver, []);
      if (url) {
        started.request = true;
        send(`[{"reading":[${quote(url)},"${how}"]}]`);
      }
      return result;
    };
  };
  for (const name of ['json', 'text', 'arrayBuffer', 'bytes']) overrides[`Response.${name}`] = reading(Response, 'whole');
  overrides['Response.blob'] = overrides['Response.formData'] = reading(Response, 'stored');
  overrides['Response.body'] = reading(Response, 'stream');
  overrides['WebSocket.onmessage'] = reading(WebSocket, 'stream');
  overrides['EventTarget.addEventListener'] = reading(WebSocket, 'stream', (args) => args.length > 0 && args[0] === 'message');

  // A consent dialog may be out of sight in a closed shadow root.
  const modeOf = global.ShadowRoot && describe(ShadowRoot.prototype, 'mode')?.get;
  let closedRoots = 0;
  overrides['Element.attachShadow'] = (native, receiver, args) => {
    const root = apply(native, receiver, args);
    if (apply(modeOf, root, []) === 'closed' && closedRoots++ < 20) sendWithStack('[{"closedRoot":null}]', root);
    return root;
  };

  /**
   * @typedef {object} Api
   * @property {number} id its place in the catalogue
   * @property {number} marks
   * @property {any} holder
   * @property {string} key
   * @property {'value' | 'get' | 'set'} slot
   * @property {unknown} ours what we left in the slot
   * @property {unknown} standIn what the page last put there
   * @property {number} turn the turn that `calls` counts
   * @property {number} calls
   * @property {number} stale stacks read since one was new
   * @property {number} kept
   * @property {any} seen
   */
  /** @type {Api[]} */
  const apis = [];

  // A turn lasts until the page's code returns to the browser.
  let turn = 1;
  let turnEnding = false;
  const endTurn = () => {
    turn++;
    turnEnding = false;
    if (pace === 'turn') flush();
  };

  // Each message costs four processes some work, so records wait for company where they safely can.
  // A blank frame may be gone before its turn ends, and nothing tells a worker that it is about to end.
  let pace = isWorker ? 'turn' : location.protocol === 'about:' ? 'call' : 'timed';
  let batch = '';
  const flush = () => {
    if (batch) send(`[${batch}]`);
    batch = '';
  };
  /** @param {string} report */
  function queue(report) {
    if (!batch && pace === 'timed') later(flush, BATCH_MS);
    batch += batch ? `,${report}` : report;
    if (pace === 'call') flush();
  }
  if (pace === 'timed') {
    const leaving = () => {
      pace = global.top === global ? 'turn' : 'call';
      flush();
    };
    addEventListener('pagehide', leaving, true);
  }

  /**
   * Tells the crawler of a function that the page put in an API's place.
   * @param {Api} api
   */
  function lookForStandIn(api) {
    const present = describe(api.holder, api.key)?.[api.slot];
    if (present !== api.ours && present !== api.standIn && typeof present === 'function') {
      api.standIn = present;
      sendWithStack(`[{"standIn":${api.id}}]`, present);
    }
  }

  /**
   * @param {Api} api
   * @param {Function} wrapper
   * @param {string | undefined} value
   */
  function record(api, wrapper, value) {
    if (!turnEnding) {
      // The crawler waits only for realms that it has heard from.
      if (turn === 1) announce('timer');
      turnEnding = true;
      soon(endTurn);
    }
    const { key, scripts } = readStack(wrapper);
    const kept = value !== undefined && api.kept < MOST_KEPT ? cut(value, LONGEST_VALUE) : undefined;
    const mark = kept === undefined ? key : `${key} ${kept}`;
    api.stale++;
    // Without a stack, calls of different scripts look alike.
    if ((api.seen ??= bare())[mark] && (key || api.stale > 32)) return;
    api.seen[mark] = true;
    if (key) api.stale = 0;
    if (kept !== undefined) api.kept += kept.length + 100;
    if (api.holder) lookForStandIn(api);
    const call = `{"call":[${api.id},[${scripts}],${kept === undefined ? null : quote(kept)}]}`;
    if (!scripts) return sendWithStack(`[${call}]`);
    queue(call);
    // The crawler must know whose text a timer has before the browser compiles it.
    if (kept !== undefined && (api.key === 'setTimeout' || api.key === 'setInterval')) flush();
  }

  /**
   * Reading a stack costs a hundred times as much as a call. So in each turn only the first calls of
   * an API are looked at, then those at powers of two; fewer still once it has stopped giving news.
   * @param {Api} api
   * @param {boolean} [hasValue]
   */
  function isSampled(api, hasValue) {
    if (api.turn !== turn) {
      api.turn = turn;
      api.calls = 0;
    }
    const calls = ++api.calls;
    const first = hasValue || api.marks & IDENTIFIES ? (api.stale < 500 ? 200 : 8) : api.stale < 24 ? 4 : 1;
    return calls <= first || (calls & (calls - 1)) === 0;
  }

  /**
   * @param {number} marks
   * @param {any} args
   * @param {unknown} result
   */
  function valueOf(marks, args, result) {
    const first = args.length > 0 ? args[0] : undefined;
    if (!(marks & FIRST)) return typeof result === 'string' ? result : undefined;
    if (typeof first !== 'string') return undefined;
    if (!(marks & (SECOND | RESULT))) return first;
    const second = marks & RESULT ? result : args.length > 1 ? args[1] : undefined;
    return typeof second === 'string' || typeof second === 'number' ? `${first}=${second}` : undefined;
  }

  // A listener on a button makes it work; one on the document only watches.
  const isButton = isWorker ? () => false : Object.prototype.isPrototypeOf.bind(HTMLButtonElement.prototype);
  /** @type {(api: Api, receiver: any, value: string | undefined) => string | undefined} */
  const withTarget = (api, receiver, value) =>
    value === 'click' && api.key === 'addEventListener' && isButton(receiver) ? 'click=button' : value;

  /** @type {typeof overrides[string]} */
  const callPlainly = (native, receiver, args) => apply(native, receiver, args);
  /** @type {typeof overrides[string]} */
  const constructPlainly = (native, target, args) =>
    target ? construct(native, args, target) : apply(native, undefined, args);

  /** @type {(api: Api, work: typeof overrides[string]) => typeof overrides[string]} */
  const watching = (api, work) => (native, receiver, args, wrapper) => {
    const { marks } = api;
    if (marks & REQUESTS) started.request = true;
    if (marks & WORKS) startWork(!(marks & REQUESTS));
    if (!isSampled(api, marks & FIRST ? args.length > 0 && typeof args[0] === 'string' : false)) {
      return work(native, receiver, args, wrapper);
    }
    if (!(marks & RESULT)) record(api, wrapper, marks & FIRST ? withTarget(api, receiver, valueOf(marks, args, undefined)) : undefined);
    let result;
    try {
      return (result = work(native, receiver, args, wrapper));
    } finally {
      if (marks & RESULT) record(api, wrapper, valueOf(marks, args, result));
      // The browser holds its own events back until the script returns, or until we send something.
      if (marks & REQUESTS && marks & IDENTIFIES) flush();
    }
  };

  /**
   * @param {Api} api
   * @param {string} name the interface's
   * @param {any} owner the interface
   */
  function wrap(api, name, owner) {
    const work = overrides[`${name}.${api.key}`];
    if (api.key === 'constructor') {
      const wrapper = kit.constructor(owner, watching(api, work ?? constructPlainly));
      if (global[`webkit${name}`] === owner) global[`webkit${name}`] = wrapper;
      global[name] = wrapper;
      return;
    }
    // Static members are on the interface, and a worker's globals on its prototypes.
    let holder = name === 'Window' ? global : owner.prototype && api.key in owner.prototype ? owner.prototype : (global[name] ?? owner);
    let descriptor;
    while (holder && !(descriptor = Object.getOwnPropertyDescriptor(holder, api.key))) {
      holder = name === 'Window' && Object.getPrototypeOf(holder);
    }
    api.slot = api.marks & WRITE ? 'set' : descriptor?.get ? 'get' : 'value';
    const native = descriptor?.[api.slot];
    if (typeof native !== 'function' || !descriptor?.configurable) return;
    api.holder = holder;
    api.ours = native;
    if (api.marks & UNWRAPPED) return;
    api.ours = descriptor[api.slot] = kit.method(native, watching(api, work ?? callPlainly), name === 'Date');
    defineProperty(holder, api.key, descriptor);
  }

  /**
   * The members of a window's `location` cannot be replaced, so a breakpoint's condition reports them.
   * @param {Api} api
   */
  function watchLocation(api) {
    const descriptor = describe(location, api.key);
    api.ours = descriptor?.get ?? descriptor?.value;
    // It holds in every realm, also one whose sensor is still starting, where even `typeof` would throw.
    debug?.(api.ours, `try{${secret}.locationRead(${api.id})}catch{false}`);
  }

  for (const [name, members] of catalogue) {
    const owner = name === 'Window' ? global : (global[name] ?? global[`Worker${name}`] ?? global.Intl[name]);
    for (let i = 0; i < members.length; i += 2) {
      /** @type {Api} */
      const api = {
        id: apis.length, marks: +members[i + 1], holder: undefined, key: `${members[i]}`, slot: 'value',
        ours: undefined, standIn: undefined, turn: 0, calls: 0, stale: 0, kept: 0, seen: undefined,
      };
      apis.push(api);
      if (name === 'Location' && !isWorker) watchLocation(api);
      else if (owner) wrap(api, name, owner);
    }
  }

  // With DevTools attached, logging runs a page's getters once more, which gives the crawler away.
  for (const name of ['log', 'debug', 'info', 'warn', 'error', 'trace', 'dir', 'dirxml', 'table', 'assert',
    'group', 'groupCollapsed']) {
    global.console[name] = kit.method(global.console[name], () => {});
  }

  /** @param {number} id */
  function locationRead(id) {
    const api = apis[id];
    if (isSampled(api)) record(api, locationRead, undefined);
    if (api.stale === MOST_LOCATION_READS || api.calls === MOST_LOCATION_READS) undebug(api.ours);
    return false;
  }

  return {
    locationRead,
    flush,
    /** @type {(span: number, pin: boolean, answered: boolean) => void} */
    skip(span, pin, answered) {
      skip(span, pin, answered, (went, next, working) => {
        for (let i = 0; i < apis.length; i++) {
          if (apis[i].marks & UNWRAPPED && apis[i].holder) lookForStandIn(apis[i]);
        }
        queue(`{"skipped":[${went},${next},${working}]}`);
        flush();
      });
    },
  };
}
