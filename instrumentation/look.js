/* exported look */

/**
 * What a person sees on the page. It runs in a world of its own, out of the page's reach.
 * @returns {{ text: string[], images: string[], controls: string[], frames: string[] }}
 */
function look() {
  const MOST = 500;
  const LONGEST = 120;

  /** @param {string | null} text */
  const short = (text) => (text ?? '').trim().replace(/\s+/g, ' ').slice(0, LONGEST).toWellFormed();

  /** @param {Element} element */
  function isVisible(element) {
    if (!element.checkVisibility({ opacityProperty: true, visibilityProperty: true })) return false;
    const { width, height } = element.getBoundingClientRect();
    return width > 2 && height > 2;
  }

  /** @param {string} selector */
  const visible = (selector) => [...document.querySelectorAll(selector)].slice(0, 4 * MOST).filter(isVisible).slice(0, MOST);

  return {
    text: (document.body?.innerText ?? '').split('\n', 8 * MOST).map(short).filter(Boolean).slice(0, MOST),
    images: visible('img, canvas, video')
      .filter((picture) => !(picture instanceof HTMLImageElement) || picture.naturalWidth > 2)
      .map((picture) => (picture instanceof HTMLImageElement ? short(picture.currentSrc) : picture.localName)),
    controls: visible('button, input, select, textarea, a[href], [role=button]').map((control) =>
      short(`${control.localName} ${control.getAttribute('aria-label') ?? control.textContent}`),
    ),
    frames: visible('iframe').map((frame) => short(/** @type {HTMLIFrameElement} */ (frame).src)),
  };
}
