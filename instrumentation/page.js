/* exported page */

/**
 * What the crawler asks of a document, in a world of its own that the page cannot reach.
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
    Object.fromEntries(
      Array.from({ length: Math.min(storage.length, 200) }, (_, at) => storage.key(at) ?? '')
        .map((key) => [key.slice(0, 200), storage.getItem(key)?.slice(0, 4096)]),
    );

  return {
    /**
     * Scrolls down the page, or down the box that scrolls in its place.
     * @param {number} depth how far, from 0 to 1
     * @param {boolean} closely whether every part must come into view on the way
     * @returns {Promise<boolean>} whether there is more below
     */
    async scroll(depth, closely) {
      const MOST_STEPS = 8;
      /** @param {Element} box */
      const room = (box) => box.scrollHeight - box.clientHeight;
      const boxes = document.elementsFromPoint(innerWidth / 2, innerHeight / 2).reverse();
      const root = document.scrollingElement ?? document.documentElement;
      const box = room(root) > 1 ? root : boxes.find((box) => room(box) > 1 && /auto|scroll/.test(getComputedStyle(box).overflowY));
      if (!box) {
        document.dispatchEvent(new Event('scroll', { bubbles: true }));
        return false;
      }
      /** @param {number} top */
      const go = (top) => (box.scrollTo({ top, behavior: 'instant' }), drawn());
      const target = Math.ceil(room(box) * depth);
      // Whoever has begun to listen since must see it move.
      if (box.scrollTop >= target - 1) await go(closely ? 0 : target - box.clientHeight);
      for (let steps = closely ? MOST_STEPS : 1; steps > 0 && box.scrollTop < target - 1; steps--) {
        await go(Math.min(target, box.scrollTop + Math.max(box.clientHeight, (target - box.scrollTop) / steps)));
      }
      return box.scrollTop < room(box) - 1;
    },

    storage: () => ({
      // Within a frame of another site, an origin has a store of its own.
      store: top === window ? origin : `${origin}/#${[...location.ancestorOrigins]}`,
      local: entries(localStorage),
      session: entries(sessionStorage),
    }),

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
