// A fingerprinter: measures the device, and posts the result with no URL parameters.
(async () => {
  function drawing() {
    const canvas = Object.assign(document.createElement("canvas"), { width: 280, height: 60 });
    const pen = canvas.getContext("2d");
    pen.fillStyle = "#d40";
    pen.fillRect(110, 4, 70, 24);
    pen.fillStyle = "#058";
    pen.font = "16px serif";
    pen.fillText("Sphinx of black quartz, judge my vow 🦊", 4, 22);
    return canvas.toDataURL();
  }

  function installedFonts() {
    const pen = document.createElement("canvas").getContext("2d");
    const width = (family) => {
      pen.font = `48px ${family}`;
      return pen.measureText("mwmwIIl10").width;
    };
    const candidates = `Arial,Avenir,Baskerville,Calibri,Cambria,Candara,Consolas,Courier New,DejaVu Sans,Didot,
      Futura,Garamond,Geneva,Georgia,Gill Sans,Helvetica,Impact,Liberation Serif,Menlo,Monaco,Noto Sans,
      Optima,Palatino,Roboto,Segoe UI,Tahoma,Ubuntu,Verdana`;
    return candidates.split(/,\s*/).filter((name) => width(`"${name}", monospace`) !== width("monospace"));
  }

  function graphicsCard() {
    const gl = document.createElement("canvas").getContext("webgl");
    const details = gl?.getExtension("WEBGL_debug_renderer_info");
    return details && gl.getParameter(details.UNMASKED_RENDERER_WEBGL);
  }

  async function sha256(text) {
    const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text));
    return Array.from(new Uint8Array(digest), (byte) => byte.toString(16).padStart(2, "0")).join("");
  }

  const device = {
    canvas: await sha256(drawing()),
    fonts: installedFonts(),
    graphics: graphicsCard(),
    agent: navigator.userAgent,
    platform: navigator.platform,
    languages: navigator.languages,
    plugins: Array.from(navigator.plugins, (plugin) => plugin.name),
    cores: navigator.hardwareConcurrency,
    memory: navigator.deviceMemory,
    touch: navigator.maxTouchPoints,
    screen: [screen.width, screen.height, screen.colorDepth, devicePixelRatio],
    zone: Intl.DateTimeFormat().resolvedOptions().timeZone,
  };
  const print = await sha256(JSON.stringify(device));
  localStorage.setItem("sp_print", print);
  await fetch("https://api.sureprint.test/v1/visit", {
    method: "POST",
    credentials: "include",
    body: JSON.stringify({ print, page: location.href, device }),
  });
})();
