// Sends the names of the checks that fail.
(async () => {
  const describe = Object.getOwnPropertyDescriptor;
  const cookie = describe(Document.prototype, "cookie");
  const other = document.body.appendChild(document.createElement("iframe")).contentWindow;
  const errorOf = (act) => {
    try {
      act();
    } catch (error) {
      return error;
    }
  };
  const frames = (error) => error.stack.split("\n").slice(1).map((line) => line.replace(/\(?https:.*/, "").trim());
  const samples = {
    fetch: [fetch, 1],
    setTimeout: [setTimeout, 1],
    toString: [Function.prototype.toString, 0],
    log: [console.log, 0],
    "get cookie": [cookie.get, 0],
    "set cookie": [cookie.set, 1],
    Date: [Date, 7],
    Worker: [Worker, 1],
  };
  const everySample = (check) => Object.entries(samples).every(([name, [f, length]]) => check(f, name, length));
  const worker = await new Promise((resolve) => (new Worker("/worker.js").onmessage = resolve));
  const hints = await navigator.userAgentData.getHighEntropyValues(["fullVersionList"]);
  const notifications = await navigator.permissions.query({ name: "notifications" });
  await navigator.serviceWorker.register("/service.js");
  let logged = 0;
  console.debug(Object.defineProperty(new Error(), "stack", { get: () => logged++ }));

  const checks = {
    webdriver: navigator.webdriver === false,
    userAgent: !/headless/i.test(JSON.stringify([navigator.userAgent, navigator.appVersion, hints, worker.data])),
    plugins: navigator.plugins instanceof PluginArray && [...navigator.plugins].length === 5 && navigator.pdfViewerEnabled,
    plugin: `${navigator.plugins.item(0)}` === "[object Plugin]" && navigator.plugins[0].name === "PDF Viewer",
    mimeTypes: navigator.mimeTypes["application/pdf"].enabledPlugin === navigator.plugins[0],
    chrome: typeof window.chrome?.loadTimes === "function" && "chrome" in other,
    notifications: Notification.permission === "default" && notifications.state === "prompt",
    languages: navigator.languages.join() === "en-US,en",
    window: screen.width === 1728 && outerWidth >= innerWidth && innerWidth > 1000 && document.hasFocus(),
    toolbars: outerHeight > innerHeight && innerHeight > 600 && screen.availHeight + screen.availTop === screen.height && screen.availTop > 0,
    pointer: matchMedia("(hover: hover) and (pointer: fine)").matches,
    webgl: document.createElement("canvas").getContext("webgl") !== null,
    source: everySample((f, name) => `${f}` === `function ${name}() { [native code] }`),
    sourceFromAnotherFrame: everySample((f) => other.Function.prototype.toString.call(f) === `${f}`),
    ownSource: `${errorOf}`.includes("act()"),
    nameAndLength: everySample((f, name, length) => f.name === name && f.length === length),
    ownKeys: Reflect.ownKeys(fetch).join() === "length,name" && errorOf(() => new cookie.get()) instanceof TypeError,
    descriptor: cookie.enumerable && cookie.configurable && describe(window, "fetch").writable && !describe(Date, "prototype").writable,
    constructors: new Date(0).constructor === Date && new (class extends Date {})(5).getTime() === 5 && WebSocket.OPEN === 1,
    inheritance: Object.getPrototypeOf(Worker) === EventTarget && errorOf(() => Worker("x")) instanceof TypeError,
    wrongReceiver: errorOf(() => cookie.get.call({})).message === "Illegal invocation",
    stack: `${frames(errorOf(() => cookie.get.call({})))}` === `${frames(errorOf(() => describe(Node.prototype, "nodeType").get.call({})))}`,
    builtInStack: frames(errorOf(() => Function.prototype.toString.call({})))[0] === "at Object.toString (<anonymous>)",
    timerStack: await new Promise((resolve) => setTimeout(() => resolve(frames(new Error()).length === 1), 5000)),
    errorSettings: !("prepareStackTrace" in Error) && Error.stackTraceLimit === 10,
    globals: !Object.getOwnPropertyNames(window).some((name) => /^a[0-9a-f]{32}|^(un)?debug$/.test(name)),
    console: logged === 0,
  };
  navigator.sendBeacon("/failed", Object.keys(checks).filter((name) => !checks[name]).join());
})();
