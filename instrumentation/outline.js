/* exported outline */

/**
 * Where the page's links and forms lead, for an audit. It runs in a world that the page cannot reach.
 * @param {(HTMLElement | ShadowRoot)[]} roots
 * @returns {{ links: [string, string][], forms: [string, string][] }} each link's address and words, and
 *   each form's target and method
 */
function outline(roots) {
  const MOST = 2000;
  /** @param {string} selector */
  const all = (selector) => roots.flatMap((root) => [...root.querySelectorAll(selector)]).slice(-MOST);
  // A field named `action` or `getAttribute` hides its form's own member.
  /** @type {(element: Element, name: string) => string | null} */
  const attribute = (element, name) => Element.prototype.getAttribute.call(element, name);
  /** @param {string | null} target */
  const address = (target) => URL.parse(target ?? '', document.baseURI)?.href.slice(0, 500) ?? '';

  return {
    links: all('a[href]').map((link) => [address(attribute(link, 'href')), link.textContent.trim().slice(0, 80).toWellFormed()]),
    forms: all('form, [formaction]').map((form) => [
      address(attribute(form, 'formaction') ?? attribute(form, 'action')),
      attribute(form, 'method')?.toLowerCase() === 'post' ? 'POST' : 'GET',
    ]),
  };
}
