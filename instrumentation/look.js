/* exported look */

/**
 * What a person sees on the page. It runs in a world of its own, out of the page's reach.
 * @param {(HTMLElement | ShadowRoot)[]} roots
 * @returns {{ text: string[], images: string[], controls: string[], frames: string[], links: string[] }}
 */
function look(roots) {
  const MOST = 600;
  const LONGEST = 120;

  /** @param {string | null} text */
  const short = (text) => (text ?? '').trim().replace(/\s+/g, ' ').slice(0, LONGEST).toWellFormed();

  /**
   * Widgets are mostly added at the end of a page, so a long one loses its middle.
   * @template T
   * @param {T[]} items
   */
  const ends = (items) => (items.length > MOST ? [...items.slice(0, MOST / 2), ...items.slice(-MOST / 2)] : items);

  /** @param {Element} element */
  function isVisible(element) {
    if (!element.checkVisibility({ opacityProperty: true, visibilityProperty: true })) return false;
    const { width, height } = element.getBoundingClientRect();
    return width > 2 && height > 2;
  }

  /** @param {string} selector */
  const all = (selector) => roots.flatMap((root) => [...root.querySelectorAll(selector)]);
  /** @param {string} selector */
  const visible = (selector) => ends(all(selector)).filter(isVisible);

  /** @param {Node | null} node */
  function textOf(node) {
    if (node instanceof Text) return node.data;
    return node instanceof HTMLElement && node.checkVisibility() ? node.innerText : '';
  }
  const blocks = [document.body, ...roots.slice(1).flatMap((shadow) => [...shadow.childNodes])];

  const targets = all('a[href], area[href], form[action]').map((link) => link.getAttribute('href') ?? link.getAttribute('action'));
  const hosts = targets.map((target) => short(URL.parse(target ?? '', document.baseURI)?.hostname ?? ''));

  return {
    text: ends(blocks.flatMap((block) => textOf(block).split('\n')).filter((line) => line.trim())).map(short),
    images: visible('img, canvas, video, svg')
      .filter((picture) => !(picture instanceof HTMLImageElement) || picture.naturalWidth > 2)
      .map((picture) => (picture instanceof HTMLImageElement ? short(picture.currentSrc) : picture.localName)),
    controls: [...visible('button, input, select, textarea, [role=button]'), ...visible('a[href]')].map((control) =>
      short(`${control.localName} ${control.getAttribute('aria-label') ?? control.textContent}`),
    ),
    frames: visible('iframe').map((frame) => short(/** @type {HTMLIFrameElement} */ (frame).src)),
    links: [...new Set(hosts)].filter(Boolean).slice(0, MOST),
  };
}
