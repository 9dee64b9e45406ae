/* exported fields */

/**
 * Moves the focus to the next field that a marker may be typed into, in a world that the page cannot
 * reach. From the first such field on, no form of the document can be submitted.
 * @param {() => (HTMLElement | ShadowRoot)[]} roots
 * @param {boolean} more false to only leave the field that has the focus
 * @returns {'email' | 'text' | null} the marker that the field takes; null if there is no field left
 */
function fields(roots, more) {
  const SECRET =
    /passw|passcode|passphrase|pwd|card|cc-|one-time|cvv|cvc|expir|iban|routing|security.?code|karte|carte|tarjeta|(^|[^a-z])(cc(num\w*)?|csc|pan|pin|pass|pw|otp|ssn)([^a-z]|$)/i;
  const world = /** @type {{ visited?: Set<HTMLInputElement> }} */ (globalThis);

  /** @param {HTMLInputElement} field */
  function words(field) {
    const labels = [...(field.labels ?? [])].map((label) => label.textContent);
    const own = [field.name, field.id, field.getAttribute('autocomplete'), field.placeholder, field.ariaLabel];
    return [...own, ...labels].join(' ').replace(/([a-z])([A-Z])/g, '$1 $2');
  }

  /**
   * A field that holds something may be saved as it changes, so it is left alone.
   * @param {HTMLInputElement} field
   */
  const isOpen = (field) =>
    ['text', 'email', 'search', 'url', 'textarea'].includes(field.type) &&
    !field.value &&
    !field.readOnly &&
    !/numeric|decimal/.test(field.inputMode) &&
    !SECRET.test(words(field)) &&
    field.checkVisibility({ visibilityProperty: true }) &&
    getComputedStyle(field).getPropertyValue('-webkit-text-security') === 'none';

  function barSubmission() {
    // `form.submit()` fires no event, and a page's own handler sends without the form.
    const policy = Object.assign(document.createElement('meta'), { httpEquiv: 'Content-Security-Policy', content: "form-action 'none'" });
    document.head?.append(policy);
    for (const target of [window, ...roots()]) {
      target.addEventListener('submit', (event) => (event.preventDefault(), event.stopImmediatePropagation()), true);
    }
    // A page may move the focus while the keys are on their way.
    for (const type of ['keydown', 'beforeinput']) {
      addEventListener(type, (event) => {
        const target = /** @type {HTMLInputElement} */ (event.composedPath()[0]);
        if (event.isTrusted && !world.visited?.has(target)) event.preventDefault();
      }, true);
    }
  }

  for (const field of world.visited ?? []) field.blur();
  if (!more) return null;
  const all = roots().flatMap((root) => /** @type {HTMLInputElement[]} */ ([...root.querySelectorAll('input, textarea')]));
  const open = all.filter((field) => !world.visited?.has(field) && isOpen(field));
  const takesEmail = (/** @type {HTMLInputElement} */ field) => field.type === 'email' || /mail/i.test(words(field));
  for (const field of [...open.filter(takesEmail), ...open]) {
    if (!world.visited) barSubmission();
    (world.visited ??= new Set()).add(field);
    field.focus();
    if (field.matches(':focus')) return takesEmail(field) ? 'email' : 'text';
  }
  return null;
}
