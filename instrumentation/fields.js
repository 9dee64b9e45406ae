/* exported fields */

/**
 * Leads the typing of markers through one document's fields, in a world that the page cannot reach.
 * @param {() => (HTMLElement | ShadowRoot)[]} roots
 * @param {'look' | 'guard' | 'next' | 'leave'} step to look for a field; to bar forms from being submitted
 *   and other fields from taking keys; to move the focus to the next field; or to take it away
 * @returns {'email' | 'text' | null} the marker that the field takes; null if there is no field left
 */
function fields(roots, step) {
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

  if (step === 'guard' && !world.visited) {
    barSubmission();
    world.visited = new Set();
  }
  for (const field of world.visited ?? []) field.blur();
  if (step === 'guard' || step === 'leave' || innerWidth < 20 || innerHeight < 10) return null;
  const all = roots().flatMap((root) => /** @type {HTMLInputElement[]} */ ([...root.querySelectorAll('input, textarea')]));
  const open = all.filter((field) => !world.visited?.has(field) && isOpen(field));
  const takesEmail = (/** @type {HTMLInputElement} */ field) => field.type === 'email' || /mail/i.test(words(field));
  for (const field of [...open.filter(takesEmail), ...open]) {
    if (step === 'look') return 'text';
    // The frame has gone on to a document that is not guarded.
    if (!world.visited) break;
    world.visited.add(field);
    field.focus();
    if (field.matches(':focus')) return takesEmail(field) ? 'email' : 'text';
  }
  return null;
}
