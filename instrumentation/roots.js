/* exported roots */

/**
 * The document and every shadow root in it.
 * @param {ShadowRoot[]} closed those that only the sensor knows
 * @returns {(HTMLElement | ShadowRoot)[]}
 */
function roots(closed) {
  const all = [document.documentElement, ...closed];
  for (const root of all) {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_ELEMENT);
    for (let node; (node = /** @type {Element | null} */ (walker.nextNode())); ) {
      if (node.shadowRoot) all.push(node.shadowRoot);
    }
  }
  return all;
}
