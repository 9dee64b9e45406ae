/* exported disguise */

/**
 * Adds what a headless browser lacks beside a desktop Chrome: the name of a graphics chip and a panel
 * on the screen, and in the headless shell also the PDF plugins, `window.chrome` and undecided
 * notifications. The plugins' names and values are those of the HTML standard's "PDF viewing support"
 * section.
 * @param {ReturnType<typeof natives>} kit
 */
function disguise({ apply, bare, defineProperty, describe, method, overrides }) {
  const [UNMASKED_VENDOR, UNMASKED_RENDERER] = [0x9245, 0x9246];
  overrides['WebGLRenderingContext.getParameter'] = overrides['WebGL2RenderingContext.getParameter'] = (native, receiver, args) => {
    const value = apply(native, receiver, args);
    if (value && args[0] === UNMASKED_VENDOR) return 'Google Inc. (Intel)';
    if (value && args[0] === UNMASKED_RENDERER) return 'ANGLE (Intel, Mesa Intel(R) UHD Graphics 620 (KBL GT2), OpenGL 4.6)';
    return value;
  };

  if (typeof document === 'undefined') return;

  // A page whose size is set from outside is told that the screen has no panel.
  const PANEL = 38;
  const isDesktop = navigator.maxTouchPoints === 0;
  const heightOf = /** @type {Function} */ (describe(Screen.prototype, 'height')?.get);
  overrides['Screen.availTop'] = (native, receiver) => apply(native, receiver, []) || (isDesktop ? PANEL : 0);
  overrides['Screen.availHeight'] = (native, receiver) => {
    const height = apply(native, receiver, []);
    return isDesktop && height === apply(heightOf, receiver, []) ? height - PANEL : height;
  };

  if ('chrome' in globalThis) return;
  const { create } = Object;
  const { get, set } = WeakMap.prototype;
  /** The members of each made-up object. */
  const members = new WeakMap();
  const lists = { plugins: PluginArray.prototype, types: MimeTypeArray.prototype };
  const items = { plugin: Plugin.prototype, type: MimeType.prototype };

  /**
   * @param {object} prototype
   * @param {object} values what its getters return
   */
  function make(prototype, values) {
    const made = create(prototype);
    apply(set, members, [made, values]);
    return made;
  }

  /**
   * @param {object} list
   * @param {string} key the member that names an entry
   * @param {object[]} entries
   */
  function fill(list, key, entries) {
    for (let i = 0; i < entries.length; i++) {
      const named = bare();
      named.value = entries[i];
      named.configurable = true;
      defineProperty(list, apply(get, members, [entries[i]])[key], named);
      named.enumerable = true;
      defineProperty(list, i, named);
    }
    return list;
  }

  function makeAll() {
    const description = 'Portable Document Format';
    /** @type {(type: string, enabledPlugin: object) => object} */
    const type = (type, enabledPlugin) => make(items.type, { type, description, suffixes: 'pdf', enabledPlugin });
    /** @type {(list: object, owner: object) => object} */
    const withTypes = (list, owner) => fill(list, 'type', [type('application/pdf', owner), type('text/pdf', owner)]);
    /** @param {string} name */
    const plugin = (name) => {
      const made = make(items.plugin, { name, description, filename: 'internal-pdf-viewer', length: 2 });
      return withTypes(made, made);
    };
    const all = [
      plugin('PDF Viewer'),
      plugin('Chrome PDF Viewer'),
      plugin('Chromium PDF Viewer'),
      plugin('Microsoft Edge PDF Viewer'),
      plugin('WebKit built-in PDF'),
    ];
    return {
      plugins: fill(make(lists.plugins, { length: all.length }), 'name', all),
      mimeTypes: withTypes(make(lists.types, { length: 2 }), all[0]),
    };
  }

  /** @type {ReturnType<typeof makeAll> | undefined} */
  let made;
  /**
   * The native getter runs first, so that a wrong receiver still throws.
   * @type {(change: (value: any) => unknown) => typeof overrides[string]}
   */
  const changing = (change) => (native, receiver) => change(apply(native, receiver, []));
  overrides['Navigator.plugins'] = changing(() => (made ??= makeAll()).plugins);
  overrides['Navigator.mimeTypes'] = changing(() => (made ??= makeAll()).mimeTypes);
  overrides['Navigator.pdfViewerEnabled'] = changing(() => true);
  if (isSecureContext) overrides['Notification.permission'] = changing(() => 'default');

  for (const [kind, names] of Object.entries({
    PluginArray: 'length item namedItem refresh',
    MimeTypeArray: 'length item namedItem',
    Plugin: 'name description filename length item namedItem',
    MimeType: 'type description suffixes enabledPlugin',
  })) {
    for (const name of names.split(' ')) {
      overrides[`${kind}.${name}`] = (native, receiver, args) => {
        const values = apply(get, members, [receiver]);
        if (!values) return apply(native, receiver, args);
        if (name === 'item') return receiver[args[0] >>> 0] ?? null;
        return name === 'namedItem' ? (receiver[args[0]] ?? null) : values[name];
      };
    }
  }

  const startE = Date.now();
  const now = performance.now.bind(performance);
  const app = {
    isInstalled: false,
    getDetails: method(function getDetails() {}, () => null),
    getIsInstalled: method(function getIsInstalled() {}, () => false),
    runningState: method(function runningState() {}, () => 'cannot_run'),
    InstallState: { DISABLED: 'disabled', INSTALLED: 'installed', NOT_INSTALLED: 'not_installed' },
    RunningState: { CANNOT_RUN: 'cannot_run', READY_TO_RUN: 'ready_to_run', RUNNING: 'running' },
  };
  const times = { requestTime: startE / 1000, startLoadTime: startE / 1000, navigationType: 'Other' };
  const value = {
    loadTimes: method(() => {}, () => ({ ...times })),
    csi: method(() => {}, () => ({ startE, onloadT: startE, pageT: now(), tran: 15 })),
    app,
  };
  defineProperty(globalThis, 'chrome', { value, writable: true, enumerable: true });
}
