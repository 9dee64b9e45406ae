/* exported consent */

/**
 * Takes one step towards answering this frame's consent dialog. A dialog is known by what it says
 * and where it stands, not by its maker. Runs in a world of its own, out of the page's reach.
 *
 * @param {Record<string, string[]>} words patterns for the dialog's topic and each kind of button
 * @param {'accept' | 'reject'} choice
 * @param {(HTMLElement | ShadowRoot)[]} roots the document and its shadow roots
 * @returns {Promise<'noDialog' | 'noWay' | 'openedSettings' | 'focused' | 'chose'>}
 */
async function consent(words, choice, roots) {
  const LONGEST_LABEL = 60;
  /** More text than this is a page, unless it floats above one. */
  const LONGEST_BANNER = 1500;
  const BUTTONS = 'button, a, [role=button], [onclick], input[type=button], input[type=submit]';
  const FIELDS = 'textarea, input:not([type]), input[type=text], input[type=email], input[type=password], input[type=tel]';
  const SWITCHES = 'input[type=checkbox]:checked:enabled, [role=switch][aria-checked=true], [role=checkbox][aria-checked=true]';

  if (!document.body || innerWidth < 50 || innerHeight < 20) return 'noDialog';
  /** @type {Map<string, RegExp>} */
  const patterns = new Map(Object.entries(words).map(([kind, parts]) => [kind, new RegExp(parts.join('|'))]));
  /** @type {(kind: string, text: string) => boolean} */
  const says = (kind, text) => patterns.get(kind)?.test(text) ?? false;
  /** @param {string | null} text */
  const plain = (text) => (text ?? '').toLowerCase().replace(/\s+/g, ' ').trim();

  /** @type {(selector: string) => HTMLElement[]} */
  const everywhere = (selector) => roots.flatMap((root) => [.../** @type {NodeListOf<HTMLElement>} */ (root.querySelectorAll(selector))]);

  /** @type {(element: Element) => Element[]} the element and those above it, through shadow roots */
  const lineage = (element) => {
    const parent = element.assignedSlot ?? element.parentElement ?? /** @type {ShadowRoot} */ (element.parentNode)?.host;
    return parent ? [element, ...lineage(parent)] : [element];
  };
  /** @param {Element} element */
  const floats = (element) =>
    element.matches('dialog, [role=dialog], [role=alertdialog]') || /fixed|sticky/.test(getComputedStyle(element).position);
  /** @param {Element} element */
  function isShown(element) {
    if (!element.checkVisibility({ opacityProperty: true, visibilityProperty: true })) return false;
    const { width, height, left, right, top, bottom } = element.getBoundingClientRect();
    if (width < 4 || height < 4 || right < 0 || left > innerWidth) return false;
    // A dialog may close by sliding out of view, but a long one has buttons out of view too.
    const box = top < innerHeight && bottom > 0 ? undefined : lineage(element).find(floats)?.getBoundingClientRect();
    return !box || (box.top < innerHeight && box.bottom > 0);
  }
  /** @param {Element} box */
  const textOf = (box) => {
    const inner = roots.flatMap((root) => (root instanceof ShadowRoot && lineage(root.host).includes(box) ? [...root.children] : []));
    return plain([box, ...inner].map((part) => (part instanceof HTMLElement && part.checkVisibility() ? part.innerText : '')).join(' '));
  };

  /** @type {Map<Element, string>} */
  const texts = new Map();
  /**
   * The smallest box round a button that speaks of cookies or consent, if it is a dialog or a banner.
   * @param {Element} button
   */
  function dialogOf(button) {
    const above = lineage(button).slice(1);
    const floating = above.findLastIndex(floats);
    for (const box of floating < 0 ? above : above.slice(0, floating + 1)) {
      if (floating < 0 && (box.textContent ?? '').length > 20 * LONGEST_BANNER) return undefined;
      const text = texts.get(box) ?? textOf(box);
      texts.set(box, text);
      const isPage = text.length > LONGEST_BANNER || box.querySelector('footer, nav, main');
      if (floating < 0 && window === top && isPage) return undefined;
      // A form that asks to agree to terms has fields.
      if ([...box.querySelectorAll(FIELDS)].some(isShown)) return undefined;
      if (says('topic', text) && text.length > plain(button.textContent).length + 12) {
        return { box: above[floating] ?? box, sure: floating >= 0 || window !== top };
      }
    }
    return undefined;
  }

  /** @param {HTMLElement} button */
  function leavesPage(button) {
    const link = button.closest('a');
    return link !== null && /^https?:/.test(link.href) && link.href.split('#')[0] !== location.href.split('#')[0];
  }

  function findButtons() {
    texts.clear();
    const inBanners = everywhere(':is([class*=cookie i], [id*=cookie i], [class*=consent i], [id*=consent i], [role=dialog]) :is(div, span)');
    const likeButtons = inBanners.filter((part) => !part.firstElementChild && getComputedStyle(part).cursor === 'pointer' && !part.closest(BUTTONS));
    return [...everywhere(BUTTONS), ...likeButtons].flatMap((button) => {
      const host = /** @type {ShadowRoot} */ (button.getRootNode()).host;
      const own = button instanceof HTMLInputElement ? button.value : button.textContent;
      const label = plain(own) || plain(button.ariaLabel) || plain(button.querySelector('slot') && host?.textContent);
      if (!label || label.length > LONGEST_LABEL || says('never', label)) return [];
      if (button.localName === 'a' && says('document', label)) return [];
      const kind = ['reject', 'save', 'accept', 'settings', 'acknowledge'].find((kind) => says(kind, label));
      const dialog = kind && isShown(button) && dialogOf(button);
      if (!dialog) return [];
      // In a page's own flow, only a plain yes or no to cookies counts.
      if (leavesPage(button) && !(dialog.sure && (kind === 'accept' || kind === 'reject'))) return [];
      if (kind === 'save' && !dialog.box.querySelector('[type=checkbox], [role=switch], [role=checkbox]') && !memory.pressed.size) return [];
      if (!dialog.sure && (kind === 'save' || (kind === 'acknowledge' && label.length > 14))) return [];
      const rank = (says('all', label) ? 2 : 0) + (button.localName === 'a' ? 0 : 1) - (leavesPage(button) ? 4 : 0);
      return [{ button, kind, rank, box: dialog.box }];
    });
  }

  /** @param {number} span */
  const pause = (span) => new Promise((resolve) => setTimeout(resolve, span));
  /** Lets a dialog finish fading or sliding. */
  async function animations() {
    const running = roots.flatMap((root) => (root instanceof ShadowRoot ? root : document).getAnimations());
    const brief = running.filter((animation) => Number(animation.effect?.getComputedTiming().endTime) <= 2000);
    for (const animation of brief) animation.finish();
    if (brief.length) await pause(20);
  }

  /** What earlier steps did; this world outlives the call. */
  const memory = (/** @type {any} */ (globalThis).consentMemory ??= { pressed: new Map() });
  await animations();
  let found = findButtons();
  // Scripts fade dialogs out, too.
  for (let waits = 0; waits < 4 && found.some(({ button, kind }) => kind !== 'settings' && memory.pressed.has(button)); waits++) {
    await pause(100);
    await animations();
    found = findButtons();
  }
  // A lone "cookie settings" button is what a dialog leaves behind.
  if (found.every(({ kind }) => kind === 'settings')) return 'noDialog';

  /** @param {string} kind */
  const best = (kind) => found.filter((each) => each.kind === kind).sort((a, b) => b.rank - a.rank)[0];
  const save = best('save');
  const direct = choice === 'accept' ? (best('accept') ?? best('acknowledge') ?? save) : (best('reject') ?? save);
  const settings = choice === 'reject' ? found.find(({ kind, button }) => kind === 'settings' && !memory.pressed.has(button) ) : undefined;
  const { button, box } = direct ?? settings ?? {};
  if (!button || !box) return 'noWay';
  const presses = memory.pressed.get(button) ?? 0;
  memory.pressed.set(button, presses + 1);
  if (presses > 1) return 'noWay';
  if (presses === 1) {
    button.focus();
    return 'focused';
  }
  if (choice === 'reject' && direct === save && direct) {
    for (const toggle of everywhere(SWITCHES)) {
      if (toggle.matches(SWITCHES) && lineage(toggle).includes(box)) toggle.click();
    }
    await pause(0);
  }
  // The click may take this frame away, so the answer goes first.
  setTimeout(() => button.click());
  return direct ? 'chose' : 'openedSettings';
}
