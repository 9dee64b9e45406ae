// Analytics: keeps a visitor's identifier in a cookie, and reports each page view and its end.
(() => {
  const site = document.currentScript.dataset.site ?? location.hostname;
  const stored = document.cookie.match(/(?:^|; )_cw=([^;]+)/)?.[1];
  const visitor = stored ?? crypto.randomUUID();
  document.cookie = `_cw=${visitor}; max-age=63072000; path=/; samesite=lax`;
  const session = sessionStorage.getItem("_cw_session") ?? String(Date.now());
  sessionStorage.setItem("_cw_session", session);

  function report(event, details) {
    const query = new URLSearchParams({
      site,
      event,
      visitor,
      session,
      page: location.href,
      title: document.title,
      referrer: document.referrer,
      screen: `${screen.width}x${screen.height}`,
      depth: screen.colorDepth,
      window: `${innerWidth}x${innerHeight}`,
      language: navigator.language,
      agent: navigator.userAgent,
      cookies: navigator.cookieEnabled,
      zone: new Date().getTimezoneOffset(),
      ...details,
    });
    navigator.sendBeacon(`https://in.countwell.test/collect?${query}`);
  }

  report("view", { returning: Boolean(stored) });
  addEventListener("pagehide", () => report("leave", { stayed: Math.round(performance.now()) }));
})();
