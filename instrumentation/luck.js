/* exported luck */

/**
 * Puts the visit into the sample of a tracker that reports on only some visitors.
 *
 * Such a script tries or sets its cookie, and then draws lots. So the first random number after a
 * cookie is written is a low one. Every other number is left alone, since identifiers are made of them.
 *
 * @param {ReturnType<typeof natives>} kit
 */
function luck({ apply, defineProperty, describe, method, overrides }) {
  if (typeof document === 'undefined') return;
  /** It wins at a rate of 5%, and is large enough for a number made from it to stay long. */
  const [LOWEST, HIGHEST] = [0.01, 0.05];
  let drawsLeft = 50;
  let isDue = false;

  // Reads and writes share the name, and only a write has an argument.
  overrides['Document.cookie'] = (native, receiver, args) => {
    isDue ||= args.length > 0 && drawsLeft-- > 0;
    return apply(native, receiver, args);
  };
  const random = /** @type {PropertyDescriptor} */ (describe(Math, 'random'));
  random.value = method(random.value, (native) => {
    if (!isDue) return native();
    isDue = false;
    return LOWEST + native() * (HIGHEST - LOWEST);
  });
  defineProperty(Math, 'random', random);
}
