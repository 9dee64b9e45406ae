// A tag manager: loads two trackers, and also the font that draws the page's stars.
(() => {
  for (const src of ["https://countwell.test/v3/cw.js", "https://sureprint.test/agent.js"]) {
    document.head.append(Object.assign(document.createElement("script"), { src }));
  }
  const stars = new FontFace("Stars", "url(https://glyphworks.test/f/stars.woff?v=2&subset=symbols)");
  document.fonts.add(stars);
  stars.load();
})();
