/* exported natives */

/**
 * Saves the built-ins that the sensor needs, and makes wrappers that pass for native functions.
 *
 * A page may overwrite any built-in. So code that runs after start-up, here and in the other parts
 * of the sensor, calls only what is saved here, keeps its data in objects without a prototype, and
 * uses no array method, iterator or spread.
 */
function natives() {
  const { apply, construct, defineProperty, deleteProperty, getOwnPropertyDescriptor, ownKeys } = Reflect;
  const { create, getPrototypeOf, setPrototypeOf } = Object;
  const { captureStackTrace } = /** @type {any} */ (Error);
  const { isPrototypeOf } = Object.prototype;
  const { indexOf, slice } = String.prototype;
  const nativeErrors = [TypeError.prototype, DOMException.prototype, RangeError.prototype];
  const sourceOf = Function.prototype.toString;

  /** @typedef {(native: Function, receiver: any, args: any, wrapper: Function) => any} Through */

  /** @returns {any} an object that inherits nothing */
  const bare = () => create(null);

  /**
   * @param {object} holder
   * @param {PropertyKey} key
   * @returns {PropertyDescriptor | undefined} a descriptor that `Object.prototype` cannot add to
   */
  function describe(holder, key) {
    const descriptor = getOwnPropertyDescriptor(holder, key);
    return descriptor && setPrototypeOf(descriptor, null);
  }

  /**
   * Takes the wrapper's frames out of an error that a native function threw.
   * @param {unknown} error
   * @param {Function} wrapper
   * @param {boolean} named whether the native function has a frame, as the language's built-ins do
   */
  function unmask(error, wrapper, named) {
    for (let i = 0; i < nativeErrors.length; i++) {
      if (!apply(isPrototypeOf, nativeErrors[i], [error])) continue;
      const thrown = /** @type {Error} */ (error);
      const before = named && thrown.stack;
      captureStackTrace(thrown, wrapper);
      if (typeof before !== 'string') return;
      const after = `${thrown.stack}`;
      const message = apply(indexOf, before, ['\n']);
      const frame = apply(indexOf, before, ['\n', message + 1]);
      thrown.stack = apply(slice, before, [0, frame]) + apply(slice, after, [message]);
    }
  }

  /**
   * Method shorthand has no `prototype` and cannot be constructed, like a native method.
   * @param {Function} native
   * @param {Through} through does the work, given the call
   * @param {boolean} [named] see `unmask`
   * @returns {Function}
   */
  function method(native, through, named = false) {
    const { name, length } = native;
    // Without a prototype the literal is a plain table, and V8 makes no new shape for each name.
    const wrapper = {
      __proto__: /** @type {any} */ (null),
      /** @returns {any} */
      [name]() {
        try {
          return through(native, this, arguments, wrapper);
        } catch (error) {
          unmask(error, wrapper, named);
          throw error;
        }
      },
    }[name];
    if (length) defineProperty(wrapper, 'length', { value: length });
    return wrapper;
  }

  /**
   * @param {Function} native
   * @param {Through} through gets `new.target` in place of a receiver
   * @returns {Function}
   */
  function constructor(native, through) {
    /** @returns {any} */
    function wrapper() {
      try {
        return through(native, new.target, arguments, wrapper);
      } catch (error) {
        unmask(error, wrapper, false);
        throw error;
      }
    }
    for (const key of ownKeys(native)) {
      if (key !== 'arguments' && key !== 'caller') defineProperty(wrapper, key, describe(native, key) ?? {});
    }
    if (native.prototype.constructor === native) defineProperty(native.prototype, 'constructor', { value: wrapper });
    return setPrototypeOf(wrapper, getPrototypeOf(native));
  }

  // Wrappers are known by their shared text, so that another frame's `toString` knows them too.
  /** @type {Through} */
  const showSource = (native, receiver) => {
    const text = apply(native, receiver, []);
    if (text !== methodText && text !== constructorText) return text;
    const name = describe(receiver, 'name')?.value;
    return `function ${typeof name === 'string' ? name : ''}() { [native code] }`;
  };
  const toString = method(sourceOf, showSource, true);
  const methodText = apply(sourceOf, toString, []);
  const constructorText = apply(sourceOf, constructor(class {}, showSource), []);
  defineProperty(Function.prototype, 'toString', { value: toString });

  /**
   * @param {string} text
   * @param {number} length
   * @returns {string}
   */
  const cut = (text, length) => apply(slice, text, [0, length]);

  /**
   * What a wrapper does in place of the native function, by the API's name in the catalogue.
   * @type {Record<string, Through>}
   */
  const overrides = bare();

  return { apply, construct, defineProperty, deleteProperty, describe, bare, cut, method, constructor, overrides };
}
