// Product and audience analytics. `index.mjs` describes an entry's fields.

export default [
  {
    name: "posthog-js",
    files: ["dist/array.no-external.js"],
    load: "snippet",
    start: ({ api, key }) => window.posthog.init(`phc_${key}`, { api_host: api }),
    answers: {
      "/flags*": { json: { flags: {}, errorsWhileComputingFlags: false } },
      "/*": { json: { status: 1 } },
    },
    sends: ["xhr /e/"],
  },
  {
    name: "mixpanel-browser",
    imports: { mixpanel: "default" },
    load: "inline",
    start: ({ api, key }) => window.mixpanel.init(key, { api_host: api, track_pageview: true }),
    answers: { "/*": { text: "1" } },
    sends: ["xhr /track/"],
  },
  {
    name: "@amplitude/analytics-browser",
    vendor: "amplitude",
    files: ["lib/scripts/amplitude-min.js"],
    load: "self",
    start: ({ api, key }) =>
      window.amplitude.init(key, {
        serverUrl: `${api}/2/httpapi`,
        autocapture: true,
        fetchRemoteConfig: false,
        enableDiagnostics: false,
      }),
    answers: { "/*": { json: { code: 200, events_ingested: 1, payload_size_bytes: 900 } } },
    sends: ["xhr /2/httpapi"],
  },
  {
    name: "amplitude-js",
    vendor: "amplitude",
    files: ["amplitude.umd.min.js"],
    load: "snippet",
    start({ host, key }) {
      const client = window.amplitude.getInstance();
      client.init(key, null, { apiEndpoint: host, includeReferrer: true, includeUtm: true });
      client.logEvent("Viewed page", { path: location.pathname });
    },
    answers: { "/*": { text: "success" } },
    sends: ["xhr /"],
  },
  {
    name: "@snowplow/browser-tracker",
    imports: { snowplow: "*" },
    load: "snippet",
    start({ api, key }) {
      window.snowplow.newTracker("sp", api, { appId: key });
      window.snowplow.enableActivityTracking({ minimumVisitLength: 10, heartbeatDelay: 10 });
      window.snowplow.trackPageView();
    },
    cookie: "sp",
    answers: { "/*": { text: "ok" } },
    sends: ["xhr /com.snowplowanalytics.snowplow/tp2"],
  },
  {
    name: "@segment/analytics-next",
    imports: { AnalyticsBrowser: "AnalyticsBrowser" },
    load: "self",
    start({ host, key }) {
      const cdnSettings = { integrations: { "Segment.io": { apiKey: key, apiHost: `${host}/v1` } } };
      window.AnalyticsBrowser.load({ writeKey: key, cdnSettings }).page();
    },
    answers: { "/*": { json: { success: true } } },
    sends: ["xhr /v1/p"],
  },
  {
    name: "@rudderstack/analytics-js",
    files: ["dist/npm/modern/bundled/umd/index.js"],
    load: "snippet",
    start({ api, key }) {
      const client = new window.rudderanalytics.RudderAnalytics();
      client.load(key, api, { configUrl: api });
      client.page();
    },
    answers: {
      "/sourceConfig*": {
        json: { source: { id: "web", enabled: true, config: {}, destinations: [], workspaceId: "main" } },
      },
      "/*": { text: "OK" },
    },
    sends: ["xhr /v1/page"],
  },
  {
    // This release carries Matomo's own tracker.
    name: "vue-matomo",
    files: ["src/matomo.js"],
    load: "snippet",
    start({ api, number }) {
      const tracker = window.Piwik.getTracker(`${api}/m.php`, number);
      tracker.trackPageView();
      tracker.enableLinkTracking();
    },
    answers: { "/*": "pixel" },
    sends: ["image /m.php"],
  },
  {
    name: "@plausible-analytics/tracker",
    imports: { plausibleInit: "init" },
    load: "self",
    start: ({ api }) => window.plausibleInit({ domain: location.hostname, endpoint: `${api}/api/event` }),
    status: 202,
    answers: { "/*": { text: "ok" } },
    sends: ["xhr /api/event"],
  },
  {
    name: "countly-sdk-web",
    files: ["lib/countly.min.js"],
    load: "inline",
    start({ api, key }) {
      window.Countly.init({ app_key: key, url: api });
      window.Countly.track_sessions();
      window.Countly.track_pageview();
    },
    answers: { "/*": { json: { result: "Success" } } },
    sends: ["xhr /i"],
  },
  {
    name: "ackee-tracker",
    files: ["dist/ackee-tracker.min.js"],
    load: "self",
    start: ({ api, uuid }) => window.ackeeTracker.create(api, { detailed: true }).record(uuid),
    answers: { "/*": { json: { data: { createRecord: { payload: { id: "{random}" } } } } } },
    sends: ["xhr /api"],
  },
  {
    name: "swetrix",
    files: ["dist/swetrix.js"],
    load: "inline",
    start({ api, key }) {
      window.swetrix.init(key.slice(0, 12), { apiURL: `${api}/log` });
      window.swetrix.trackViews();
    },
    status: 201,
    answers: { "/*": { json: {} } },
    sends: ["xhr /log/", "xhr /log/hb"],
  },
  {
    name: "@openpanel/web",
    imports: { OpenPanel: "OpenPanel" },
    load: "self",
    start: ({ api, uuid }) => new window.OpenPanel({ apiUrl: api, clientId: uuid, trackScreenViews: true }),
    answers: { "/*": { json: { deviceId: "{random}", sessionId: "{random}" } } },
    sends: ["xhr /track"],
  },
  {
    name: "@aptabase/web",
    imports: { aptabase: "*" },
    load: "inline",
    start({ api, number }) {
      window.aptabase.init(`A-SH-${number}`, { host: api });
      window.aptabase.trackEvent("page_view", { path: location.pathname });
    },
    answers: { "/*": { json: {} } },
    sends: ["xhr /api/v0/event"],
  },
  {
    name: "@jitsu/js",
    imports: { jitsuAnalytics: "jitsuAnalytics" },
    load: "self",
    start: ({ api, key }) => window.jitsuAnalytics({ host: api, writeKey: `${key}:${key}` }).page(),
    answers: { "/*": { json: { ok: true } } },
    sends: ["xhr /api/s/page"],
  },
  {
    name: "keen-tracking",
    files: ["dist/keen-tracking.min.js"],
    load: "snippet",
    start: ({ host, key }) =>
      new window.KeenTracking({ projectId: key, writeKey: key, host }).initAutoTracking(),
    status: 201,
    answers: { "/*": { json: { created: true } } },
    sends: ["ping /3.0/projects/{key}/events/pageviews"],
  },
  {
    name: "sa-sdk-javascript",
    files: ["dist/web/sensorsdata.js"],
    load: "inline",
    start({ api }) {
      const sensors = window.sensorsDataAnalytic201505;
      sensors.init({ server_url: `${api}/sa.gif?project=production`, show_log: false });
      sensors.quick("autoTrack");
    },
    answers: { "/*": "pixel" },
    sends: ["image /sa.gif"],
  },
  {
    name: "search-insights",
    imports: { aa: "default" },
    load: "snippet",
    start({ api, key }) {
      window.aa("init", { appId: key.slice(0, 10), apiKey: key, host: api, useCookie: true });
      window.aa("viewedObjectIDs", { index: "products", eventName: "Viewed", objectIDs: ["1041", "1187"] });
    },
    answers: { "/*": { json: { status: 200, message: "OK" } } },
    sends: ["ping /1/events"],
  },
  {
    name: "@counterscale/tracker",
    imports: { Counterscale: "*" },
    load: "self",
    start: ({ api }) =>
      window.Counterscale.init({ siteId: location.hostname, reporterUrl: `${api}/collect` }),
    answers: { "/cache": { json: { ht: 1 } }, "/*": "pixel" },
    sends: ["xhr /collect"],
  },
  {
    name: "@analytics-debugger/ga4mp",
    files: ["dist/ga4mp.umd.min.js"],
    load: "inline",
    start({ number }) {
      const tracker = window.ga4mp([`G-${number}`], { non_personalized_ads: true });
      tracker.trackEvent("page_view");
    },
    rehost: "https://www.google-analytics.com",
    answers: { "/*": null },
    sends: ["ping /g/collect"],
  },
  {
    name: "@adobe/alloy",
    imports: { createAlloy: "createInstance" },
    load: "snippet",
    start({ host, key, uuid }) {
      const alloy = window.createAlloy({ name: "alloy" });
      const orgId = `${key.slice(0, 24)}@AdobeOrg`;
      alloy("configure", { datastreamId: uuid, orgId, edgeDomain: host, thirdPartyCookiesEnabled: false });
      alloy("sendEvent", { xdm: { eventType: "web.webpagedetails.pageViews" } });
    },
    answers: {
      "/*": {
        json: {
          requestId: "{random}",
          handle: [{ type: "identity:result", payload: [{ id: "{id}", namespace: { code: "ECID" } }] }],
        },
      },
    },
    sends: ["xhr /ee/v1/interact"],
  },
  {
    name: "@elastic/behavioral-analytics-javascript-tracker",
    vendor: "elastic",
    imports: { elasticAnalytics: "*" },
    load: "self",
    start({ api, key }) {
      window.elasticAnalytics.createTracker({ endpoint: api, collectionName: "website", apiKey: key });
      window.elasticAnalytics.trackPageView();
    },
    status: 202,
    answers: { "/*": { json: { accepted: true } } },
    sends: ["xhr /_application/analytics/website/event/page_view"],
  },
  {
    name: "coveo.analytics",
    files: ["dist/coveoua.js"],
    load: "inline",
    start({ api, uuid }) {
      window.coveoua("init", `xx${uuid}`, api);
      window.coveoua("send", "pageview");
    },
    answers: { "/*": { json: { visitId: "{random}", visitorId: "{id}" } } },
    sends: ["xhr /rest/v15/analytics/collect"],
  },
  {
    name: "ahoy.js",
    files: ["dist/ahoy.min.js"],
    load: "inline",
    start({ api }) {
      window.ahoy.configure({ urlPrefix: api });
      window.ahoy.trackView();
    },
    answers: { "/*": { json: {} } },
    sends: ["ping /ahoy/events", "xhr /ahoy/visits"],
  },
  {
    name: "piano-analytics-js",
    files: ["dist/browser/piano-analytics.js"],
    load: "snippet",
    start({ api, number }) {
      window.pa.setConfigurations({ site: number, collectDomain: api });
      window.pa.sendEvent("page.display", { page: document.title });
    },
    cookie: "atid",
    answers: { "/*": null },
    sends: ["ping /event"],
  },
  {
    name: "td-js-sdk",
    files: ["dist/td.min.js"],
    load: "snippet",
    start({ host, key }) {
      const treasure = new window.Treasure({ host, database: "web", writeKey: key, startInSignedMode: true });
      treasure.trackPageview("pageviews");
    },
    cookie: "_td_global",
    answers: { "/*": { json: { created: true } } },
    sends: ["xhr /web/pageviews"],
  },
  {
    name: "pirsch-sdk",
    imports: { Pirsch: "Pirsch" },
    from: "pirsch-sdk/web",
    load: "self",
    start: ({ api, key }) => new window.Pirsch({ identificationCode: key, baseUrl: api }).hit(),
    answers: { "/*": { text: "" } },
    sends: ["xhr /hit"],
  },
  {
    name: "@usermaven/sdk-js",
    imports: { usermavenClient: "usermavenClient" },
    load: "snippet",
    start: ({ api, key }) => window.usermavenClient({ key, trackingHost: api }).pageview(),
    answers: { "/*": { json: { status: "ok" } } },
    sends: ["xhr /api/v1/event"],
  },
  {
    name: "@telemetrydeck/sdk",
    imports: { TelemetryDeck: "default" },
    load: "inline",
    start({ api, uuid }) {
      localStorage.visitor ??= crypto.randomUUID();
      const deck = new window.TelemetryDeck({
        appID: uuid,
        clientUser: localStorage.visitor,
        target: `${api}/v2/`,
      });
      deck.signal("pageView", {
        url: location.href,
        referrer: document.referrer,
        locale: navigator.language,
      });
    },
    answers: { "/*": { text: "OK" } },
    sends: ["xhr /v2/"],
  },
  {
    name: "@financial-times/o-tracking",
    imports: { oTracking: "default" },
    from: "./node_modules/@financial-times/o-tracking/src/javascript/tracking.js",
    load: "self",
    start({ key }) {
      window.oTracking.init({ context: { product: key } });
      window.oTracking.page();
    },
    rehost: "https://spoor-api.ft.com",
    status: 202,
    answers: { "/*": { text: "" } },
    sends: ["ping /ingest"],
  },
];
