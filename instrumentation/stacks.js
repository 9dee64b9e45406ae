/* exported stacks */

/**
 * Reads which scripts are on the stack, by where their bytes came from and never by `sourceURL`.
 * @param {ReturnType<typeof natives>} kit
 */
function stacks({ bare, cut, defineProperty, deleteProperty, describe }) {
  const DEPTH = 64;
  const errors = /** @type {any} */ (Error);
  const { captureStackTrace } = errors;
  const quote = JSON.stringify;

  /** @param {unknown} value */
  const holding = (value) => Object.assign(bare(), { value, writable: true, configurable: true });
  const giveFrames = holding((/** @type {unknown} */ _, /** @type {unknown} */ frames) => (given = frames));
  const depth = holding(DEPTH);
  /** @type {any} */
  let given;

  /**
   * @param {Function | undefined} above frames from this function inwards are left out
   * @returns {any[] | undefined} V8's call sites; none if the page has locked `Error` against us
   */
  function frames(above) {
    const prepare = describe(errors, 'prepareStackTrace');
    const limit = describe(errors, 'stackTraceLimit');
    given = undefined;
    if (defineProperty(errors, 'prepareStackTrace', giveFrames) && defineProperty(errors, 'stackTraceLimit', depth)) {
      const holder = bare();
      captureStackTrace(holder, above);
      void holder.stack;
    }
    if (limit) defineProperty(errors, 'stackTraceLimit', limit);
    else deleteProperty(errors, 'stackTraceLimit');
    if (prepare) defineProperty(errors, 'prepareStackTrace', prepare);
    else deleteProperty(errors, 'prepareStackTrace');
    return given;
  }

  const ownHash = frames(undefined)?.[0].getScriptHash();
  /** The number of each address seen. */
  const numbers = bare();
  /** Each of those as JSON, by number; empty if only the crawler can say whose code it is. */
  const quoted = bare();
  let count = 0;

  /**
   * @param {Function} wrapper
   * @returns {{ key: string, scripts: string }} `key` is the same for stacks that mean the same.
   *   `scripts` lists each script with the line and column of its outermost frame, as JSON, or is
   *   empty if the crawler must read the stack itself.
   */
  function read(wrapper) {
    const sites = frames(wrapper);
    let key = '';
    let scripts = '';
    let named = true;
    let last = -1;
    let lastSite;
    for (let i = 0; sites && i < sites.length; i++) {
      const site = sites[i];
      const file = site.getFileName();
      if (!file) {
        // Neither a built-in function nor the sensor is the page's code.
        if (!site.getLineNumber() || site.getScriptHash() === ownHash) continue;
        key += `@${site.getPosition()}:${site.getEvalOrigin()}${site.getScriptHash()},`;
        named = false;
        continue;
      }
      let number = numbers[file];
      if (number === undefined) {
        number = numbers[file] = count++;
        quoted[number] = cut(file, 4) === 'http' ? quote(file) : '';
      }
      if (number !== last) {
        // Where another script entered this one tells whether it only stood in for the browser.
        const place = lastSite ? `${lastSite.getLineNumber() - 1},${lastSite.getColumnNumber() - 1}],` : '';
        key += `${place}${number},`;
        scripts += `${place}[${quoted[number]},`;
        named &&= quoted[number] !== '';
      }
      last = number;
      lastSite = site;
    }
    return { key, scripts: named && scripts ? `${scripts}-1,-1]` : '' };
  }

  return read;
}
