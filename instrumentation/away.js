/* exported away */

/**
 * Tells the page what a browser would if its reader went elsewhere and came back. It runs in the
 * page's own world, where listeners ask whether the document is hidden.
 */
function away() {
  const changed = () => document.dispatchEvent(new Event('visibilitychange', { bubbles: true }));
  const hidden = { hidden: true, visibilityState: 'hidden' };

  dispatchEvent(new Event('beforeunload', { cancelable: true }));
  for (const [key, value] of Object.entries(hidden)) Reflect.defineProperty(document, key, { value, configurable: true });
  // A page that is told of a return from the cache may reload itself, so none is claimed.
  dispatchEvent(new PageTransitionEvent('pagehide'));
  changed();
  for (const key of Object.keys(hidden)) Reflect.deleteProperty(document, key);
  changed();
  dispatchEvent(new PageTransitionEvent('pageshow'));
}
