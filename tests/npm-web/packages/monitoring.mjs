// Real-user monitoring and session replay. `index.mjs` describes an entry's fields.

export default [
  {
    name: "@datadog/browser-rum",
    imports: { datadogRum: "datadogRum" },
    load: "snippet",
    start: ({ api, key, uuid }) =>
      window.datadogRum.init({
        applicationId: uuid,
        clientToken: `pub${key}`,
        proxy: ({ path, parameters }) => `${api}${path}?${parameters}`,
        sessionReplaySampleRate: 0,
        telemetrySampleRate: 0,
      }),
    status: 202,
    answers: { "/*": { json: { request_id: "{random}" } } },
    sends: ["xhr /api/v2/rum"],
  },
  {
    name: "@rrweb/record",
    imports: { rrwebRecord: "record" },
    load: "self",
    start({ api, key }) {
      sessionStorage.recording ??= crypto.randomUUID();
      const events = [];
      window.rrwebRecord({ emit: (event) => events.push(event) });
      setInterval(() => {
        if (events.length === 0) return;
        const body = JSON.stringify({ key, session: sessionStorage.recording, events: events.splice(0) });
        fetch(`${api}/v1/chunks`, { method: "POST", body });
      }, 3000);
    },
    answers: { "/*": null },
    sends: ["xhr /v1/chunks"],
  },
  {
    name: "clarity-js",
    imports: { clarityClient: "clarity" },
    load: "self",
    start: ({ api, key }) =>
      window.clarityClient.start({
        projectId: key.slice(0, 10),
        upload: `${api}/collect`,
        track: true,
        content: true,
      }),
    answers: { "/*": null },
    sends: ["xhr /collect"],
  },
  {
    name: "@microsoft/applicationinsights-web",
    files: ["browser/es5/ai.3.gbl.min.js"],
    load: "snippet",
    start({ api, uuid }) {
      const config = {
        connectionString: `InstrumentationKey=${uuid};IngestionEndpoint=${api}`,
        extensionConfig: { AppInsightsCfgSyncPlugin: { blkCdnCfg: true } },
      };
      new window.Microsoft.ApplicationInsights.ApplicationInsights({ config })
        .loadAppInsights()
        .trackPageView();
    },
    answers: { "/*": { json: { itemsReceived: 2, itemsAccepted: 2, errors: [] } } },
    sends: ["xhr /v2/track"],
  },
  {
    name: "@elastic/apm-rum",
    vendor: "elastic",
    files: ["dist/bundles/elastic-apm-rum.umd.min.js"],
    load: "inline",
    start: ({ api }) => window.elasticApm.init({ serviceName: "website", serverUrl: api }),
    status: 202,
    answers: { "/*": { text: "" } },
    sends: ["xhr /intake/v2/rum/events"],
  },
  {
    name: "@grafana/faro-web-sdk",
    files: ["dist/bundle/faro-web-sdk.iife.js"],
    load: "snippet",
    start: ({ api, key }) =>
      window.GrafanaFaroWebSdk.initializeFaro({ url: `${api}/collect/${key}`, app: { name: "website" } }),
    status: 202,
    answers: { "/*": { text: "" } },
    sends: ["xhr /collect/{key}"],
  },
  {
    name: "boomerangjs",
    files: [
      "boomerang.js",
      "plugins/rt.js",
      "plugins/navtiming.js",
      "plugins/memory.js",
      "plugins/mobile.js",
    ],
    load: "self",
    start: ({ api }) => window.BOOMR.init({ beacon_url: `${api}/b` }),
    answers: { "/*": null },
    sends: ["ping /b"],
  },
  {
    name: "@cronitorio/cronitor-rum",
    imports: { Cronitor: "*" },
    load: "self",
    start({ api, key }) {
      window.Cronitor.load(key, { ingestionHost: api });
      window.Cronitor.track("Pageview");
    },
    answers: { "/*": { json: {} } },
    sends: ["ping /api/rum/events"],
  },
  {
    name: "raygun4js",
    files: ["dist/raygun.umd.min.js"],
    load: "inline",
    start({ api, key }) {
      window.rg4js("apiKey", key.slice(0, 22));
      window.rg4js("options", { apiUrl: api });
      window.rg4js("enablePulse", true);
    },
    status: 202,
    answers: { "/*": { text: "" } },
    sends: ["xhr /events"],
  },
  {
    name: "@dash0/sdk-web",
    imports: { dash0Init: "init" },
    load: "inline",
    start: ({ api, key }) =>
      window.dash0Init({ serviceName: "website", endpoint: { url: api, authToken: key } }),
    answers: { "/*": { json: { partialSuccess: {} } } },
    sends: ["xhr /v1/logs", "xhr /v1/traces"],
  },
  {
    name: "aegis-web-sdk",
    files: ["lib/aegis.min.js"],
    load: "inline",
    start: ({ api, key }) => new window.Aegis({ id: key.slice(0, 18), hostUrl: api, reportAssetSpeed: true }),
    answers: {
      "/collect/whitelist": { json: { retcode: 0, result: { is_in_white_list: false, rate: 1 } } },
      "/*": null,
    },
    sends: ["xhr /collect/pv", "xhr /speed/performance"],
  },
];
