// Searches, sorts and pages the tables of a report. A row and its detail share a tbody. Rows past
// the first page wait in a template, so the browser lays out only those that are asked for.
(() => {
  "use strict";

  const collator = new Intl.Collator("en", { numeric: true });

  /**
   * @param {HTMLTableSectionElement} row
   * @param {number} column
   * @returns {string | number} the cell's number if it has one, or else its text
   */
  function sortKey(row, column) {
    const cell = row.rows[0].cells[column];
    return cell.dataset.value === undefined ? (cell.textContent ?? "") : Number(cell.dataset.value);
  }

  /**
   * @param {string | number} a
   * @param {string | number} b
   * @returns {number} negative if `a` comes first; text comes before numbers
   */
  function compare(a, b) {
    if (typeof a === "number") return typeof b === "number" ? a - b : 1;
    return typeof b === "number" ? -1 : collator.compare(a, b);
  }

  /**
   * @param {HTMLTableSectionElement} row
   * @returns {string} the words of the row and its detail, in lower case
   */
  function wordsOf(row) {
    const walker = document.createTreeWalker(row, NodeFilter.SHOW_TEXT);
    let words = "";
    while (walker.nextNode()) words += ` ${walker.currentNode.nodeValue}`;
    return words.toLowerCase();
  }

  /** @param {HTMLElement} box the element round a table and its controls */
  function enliven(box) {
    const table = /** @type {HTMLTableElement} */ (box.querySelector("table"));
    const head = /** @type {HTMLTableSectionElement} */ (table.tHead);
    const search = /** @type {HTMLInputElement | null} */ (box.querySelector(":scope > .tools input"));
    const count = box.querySelector(":scope > .tools output");
    const more = /** @type {HTMLButtonElement | null} */ (box.querySelector(":scope > .more"));
    const waiting = /** @type {HTMLTemplateElement | null} */ (box.querySelector(":scope > template"));
    const firstPage = table.tBodies.length;
    const bodies = /** @type {HTMLTableSectionElement[]} */ ([...table.tBodies, ...(waiting?.content.children ?? [])]);
    let rows = bodies.map((body) => ({ body, words: "" }));
    let limit = firstPage;

    function draw() {
      const wanted = (search?.value ?? "").toLowerCase().split(/\s+/).filter(Boolean);
      const found = rows.filter((row) => wanted.every((word) => (row.words ||= wordsOf(row.body)).includes(word)));
      const shown = found.slice(0, limit);
      for (const body of [...table.tBodies]) body.remove();
      for (const row of shown) table.append(row.body);
      if (more) more.hidden = shown.length === found.length;
      const part = shown.length < found.length ? `${shown.length.toLocaleString("en")} of ` : "";
      const noun = `${wanted.length ? "matching " : ""}row${found.length === 1 ? "" : "s"}`;
      if (count) count.textContent = `${part}${found.length.toLocaleString("en")} ${noun}`;
    }

    /** @param {HTMLTableCellElement} heading */
    function sortBy(heading) {
      const order = heading.getAttribute("aria-sort");
      const descending = order ? order === "ascending" : heading.classList.contains("number");
      for (const other of head.rows[0].cells) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
      rows = rows
        .map((row) => ({ row, key: sortKey(row.body, heading.cellIndex) }))
        .sort((a, b) => (descending ? compare(b.key, a.key) : compare(a.key, b.key)))
        .map(({ row }) => row);
      draw();
    }

    for (const heading of head.querySelectorAll("th")) heading.addEventListener("click", () => sortBy(heading));
    search?.addEventListener("input", () => {
      limit = firstPage;
      draw();
    });
    more?.addEventListener("click", () => {
      limit *= 4;
      draw();
    });
  }

  const enlivened = new WeakSet();

  /** @param {ParentNode} root */
  function enlivenTables(root) {
    for (const box of root.querySelectorAll(".table")) {
      if (enlivened.has(box) || box.parentElement?.closest("[hidden]")) continue;
      enlivened.add(box);
      enliven(/** @type {HTMLElement} */ (box));
    }
  }

  document.addEventListener("click", ({ target }) => {
    if (!(target instanceof Element) || !target.matches(".opener > button")) return;
    const detail = /** @type {HTMLElement} */ (target.closest("tr")?.nextElementSibling);
    detail.hidden = !detail.hidden;
    target.setAttribute("aria-expanded", String(!detail.hidden));
    enlivenTables(detail);
  });

  addEventListener("beforeprint", () => {
    const closed = document.querySelectorAll("details:not([open])");
    for (const details of closed) details.toggleAttribute("open", true);
    addEventListener("afterprint", () => closed.forEach((details) => details.removeAttribute("open")), { once: true });
  });

  enlivenTables(document);
})();
