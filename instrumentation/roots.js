/* exported roots */

/**
 * The document and every shadow root in it, as far as a budget of elements goes.
 * @param {ShadowRoot[]} closed those that only the sensor knows
 * @returns {(HTMLElement | ShadowRoot)[]}
 */
function roots(closed) {
  const all = [document.documentElement, ...closed];
  let budget = 200_000;
  for (const root of all) {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_ELEMENT);
    for (let node; budget-- > 0 && (node = /** @type {Element | null} */ (walker.nextNode())); ) {
      if (node.shadowRoot) all.push(node.shadowRoot);
    }
  }
  return all;
}
