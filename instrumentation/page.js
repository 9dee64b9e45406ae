/* exported page */

/**
 * What the crawler asks of the top document, in a world of its own that the page cannot reach.
 */
function page() {
  /** @returns {Promise<void>} after the next frame, or soon anyway */
  const drawn = () =>
    new Promise((resolve) => {
      requestAnimationFrame(() => setTimeout(resolve));
      setTimeout(resolve, 500);
    });

  /** @param {Storage} storage */
  const entries = (storage) =>
    Object.fromEntries(Object.keys(storage).slice(0, 200).map((key) => [key.slice(0, 200), storage.getItem(key)?.slice(0, 4096)]));

  return {
    /** Scrolls to the end of the page in a few steps, so that what waits for a place in view starts. */
    async scroll() {
      const STEPS = 4;
      const room = () => (document.scrollingElement?.scrollHeight ?? 0) - innerHeight;
      if (room() <= 0) document.dispatchEvent(new Event('scroll', { bubbles: true }));
      if (scrollY > 0) {
        scrollTo({ top: 0, behavior: 'instant' });
        await drawn();
      }
      for (let step = STEPS; step > 0 && scrollY < room() - 1; step--) {
        scrollBy({ top: Math.max(innerHeight, (room() - scrollY) / step), behavior: 'instant' });
        await drawn();
      }
    },

    storage: () => ({ [origin]: { ...entries(sessionStorage), ...entries(localStorage) } }),

    device() {
      return {
        'user agent': navigator.userAgent,
        language: navigator.language,
        screen: `${screen.width}x${screen.height}`,
        viewport: `${innerWidth}x${innerHeight}`,
        referrer: document.referrer,
        title: document.title.slice(0, 200),
      };
    },

    links() {
      const inAdvert = (/** @type {Element | null} */ box) => {
        for (; box && box !== document.body; box = box.parentElement) {
          const names = `${box.localName} ${box.id} ${box.getAttribute('class')} ${box.ariaLabel} ${box.getAttributeNames()}`;
          if (/(^|[^a-z])(ads?|adsbygoogle)([^a-z]|$)|advert|sponsor/i.test(names)) return true;
        }
        return false;
      };
      return [...document.links].slice(0, 2000).map((link) => {
        // Frameworks turn a link with `data-method` or `data-confirm` into an action.
        const acts = link.matches('[download], [rel~=nofollow], [data-method], [data-turbo-method], [data-confirm]');
        const words = [link.textContent, link.ariaLabel, link.title, link.rel, link.querySelector('img')?.alt].join(' ');
        return { url: link.href.slice(0, 2000), words: words.slice(0, 300), barred: acts || inAdvert(link) };
      });
    },
  };
}
