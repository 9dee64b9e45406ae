// Fingerprinters. These only measure, so `start` sends the result, as their users' code does.

export default [
  {
    name: "@fingerprintjs/fingerprintjs",
    vendor: "fingerprintjs",
    files: ["dist/fp.min.js"],
    load: "inline",
    async start({ api, key }) {
      const agent = await window.FingerprintJS.load({ monitoring: false });
      const { visitorId } = await agent.get();
      await fetch(`${api}/v1/visits`, {
        method: "POST",
        body: JSON.stringify({ key, visitorId, url: location.href }),
      });
    },
    answers: { "/*": { json: { ok: true } } },
    sends: ["xhr /v1/visits"],
  },
  {
    name: "fingerprintjs2",
    vendor: "fingerprintjs",
    files: ["dist/fingerprint2.min.js"],
    load: "self",
    async start({ api, number }) {
      const components = await window.Fingerprint2.getPromise();
      const hash = window.Fingerprint2.x64hash128(components.map(({ value }) => value).join(""), 31);
      new Image().src = `${api}/i.gif?${new URLSearchParams({ a: number, f: hash, u: location.href })}`;
    },
    cookie: "uid",
    answers: { "/*": "pixel" },
    sends: ["image /i.gif"],
  },
  {
    name: "@thumbmarkjs/thumbmarkjs",
    files: ["dist/thumbmark.umd.js"],
    load: "self",
    async start({ api, key }) {
      const { thumbmark, components } = await new window.ThumbmarkJS.Thumbmark({ logging: false }).get();
      await fetch(`${api}/v1/devices`, {
        method: "POST",
        body: JSON.stringify({ key, thumbmark, components }),
      });
    },
    answers: { "/*": { json: { visitorId: "{id}" } } },
    sends: ["xhr /v1/devices"],
  },
  {
    name: "clientjs",
    files: ["dist/client.base.min.js"],
    load: "snippet",
    start({ api, key }) {
      const client = new window.ClientJS();
      const device = {
        key,
        id: client.getFingerprint(),
        os: client.getOS(),
        screen: client.getScreenPrint(),
      };
      navigator.sendBeacon(`${api}/d`, new URLSearchParams(device));
    },
    answers: { "/*": null },
    sends: ["ping /d"],
  },
];
