/* exported buttons */

/**
 * Clicks the page's next button, in a world that the page cannot reach. The caller has cut the page
 * off from the network, and from the first click on it cannot leave either. The button is left in `clicked`.
 * @param {() => (HTMLElement | ShadowRoot)[]} roots
 * @returns {Promise<[string, boolean] | null>} the button's label, and whether a person would have seen
 *   anything happen; null if there is no button left
 */
async function buttons(roots) {
  const BUTTONS = `button, [role=button], input[type=button], input[type=submit], [onclick],
    a:not([href]), a[href="#"], a[href^="javascript:"]`;
  const LOOKS = ['class', 'style', 'hidden', 'open', 'src', 'disabled', 'aria-expanded'];
  const world = /** @type {{ waiting?: Map<string, HTMLElement>, departures: number, clicked?: HTMLElement }} */ (/** @type {unknown} */ (globalThis));

  /** @param {Node | null} node */
  function isVisible(node) {
    const element = node instanceof Element ? node : node?.textContent?.trim() && node.parentElement;
    if (!element || !element.checkVisibility()) return false;
    const { width, height } = element.getBoundingClientRect();
    return (width > 2 && height > 2) || element.childElementCount > 0;
  }

  /**
   * A tracker answers a click with a pixel, a script or a data attribute, and none of those counts.
   * @param {MutationRecord} change
   */
  const shows = ({ type, target, addedNodes, removedNodes }) =>
    type !== 'childList'
      ? isVisible(target) || (type === 'attributes' && Boolean(target.textContent?.trim()))
      : [...addedNodes].some(isVisible) ||
        (isVisible(target) && [...removedNodes].some((node) => node.nodeName !== 'SCRIPT' && node.textContent?.trim()));

  if (!world.waiting) {
    // Of a row of like buttons, one is enough.
    world.waiting = new Map();
    for (const button of roots().flatMap((root) => [...root.querySelectorAll(BUTTONS)].slice(0, 500))) {
      const label = (button.ariaLabel ?? button.textContent).trim().replace(/\s+/g, ' ').slice(0, 60).toWellFormed();
      const name = label || button.id || button.localName;
      const isShown = button.checkVisibility({ opacityProperty: true, visibilityProperty: true }) && isVisible(button);
      if (button instanceof HTMLElement && !world.waiting.has(name) && isShown) world.waiting.set(name, button);
    }
    world.departures = 0;
    navigation.addEventListener('navigate', (event) => {
      if (event.destination.sameDocument) return;
      world.departures++;
      event.preventDefault();
    });
  }

  for (const [label, button] of world.waiting) {
    world.waiting.delete(label);
    if (!button.isConnected) continue;
    let worked = false;
    const observer = new MutationObserver((changes) => (worked ||= changes.some(shows)));
    for (const root of roots()) observer.observe(root, { subtree: true, childList: true, characterData: true, attributeFilter: LOOKS });
    const departures = world.departures;
    (world.clicked = button).click();
    for (let waits = 0; waits < 3 && !worked; waits++) await new Promise((resolve) => setTimeout(resolve, 8 * waits));
    observer.disconnect();
    return [label, worked || world.departures > departures];
  }
  return null;
}
