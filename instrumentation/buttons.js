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
  const LINKS = 'a[href]:not([href^="#"], [href^="javascript:"])';
  /** A tag manager holds a link back for its reports, and lets it go after 2 s if they never leave. */
  const [HELD_MS, MOST_HELD] = [2500, 2];
  /** @typedef {{ waiting?: Map<string, HTMLElement>, departures: number, held: number, clicked?: HTMLElement, click?: Event }} World */
  const world = /** @type {World} */ (/** @type {unknown} */ (globalThis));
  /** @param {number} length */
  const pause = (length) => new Promise((resolve) => setTimeout(resolve, length));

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
    world.departures = world.held = 0;
    addEventListener('click', (event) => (world.click = event), true);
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
    for (let waits = 0; waits < 3 && !worked; waits++) await pause(8 * waits);
    observer.disconnect();
    const isHeld = () => !worked && world.departures === departures && world.click?.defaultPrevented && button.closest(LINKS);
    if (isHeld() && world.held++ < MOST_HELD) {
      for (let waited = 0; waited < HELD_MS && isHeld(); waited += 50) await pause(50);
    }
    return [label, worked || world.departures > departures];
  }
  return null;
}
