// Uses a report's table as a reader would, and writes what it saw into the title.
(() => {
  const seen = [];
  const find = (selector) => document.querySelector(selector);
  const note = (when) => seen.push(`${when}: ${find("table").tBodies.length} rows from ${find("tbody .number").textContent}`);

  note("at first");
  find(".more").click();
  note("more");
  find("th.number button").click();
  note("sorted");
  find("th.number button").click();
  note("reversed");
  find("input").value = "SECRET-1234. site";
  find("input").dispatchEvent(new Event("input"));
  note("searched");
  seen.push(find("output").textContent);

  const before = find(".detail").checkVisibility();
  find(".opener button").click();
  seen.push(`detail shown: ${before} then ${find(".detail").checkVisibility()}`);
  seen.push(`wider than the phone: ${document.documentElement.scrollWidth > innerWidth}`);
  seen.push(`foreign script ran: ${"intruded" in window}`);
  document.title = seen.join("; ");
})();
