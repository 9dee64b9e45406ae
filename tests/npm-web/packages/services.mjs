// Clients of a third party's API, whose answers the page shows: search, maps, flags, content, chat.

import { ARTICLES } from "./content.mjs";

const FLAGS = ["new-checkout", "wide-header", "gift-wrap", "store-finder", "saved-items"];
const byFlag = (describe) => Object.fromEntries(FLAGS.map((name) => [name, describe(name)]));

export default [
  {
    name: "algoliasearch",
    imports: { liteClient: "liteClient" },
    from: "algoliasearch/lite",
    async start({ box, host, key }) {
      const hosts = [{ url: host, accept: "readWrite", protocol: "https" }];
      const client = window.liteClient(key.slice(0, 10), key, { hosts });
      const { results } = await client.search({
        requests: [{ indexName: "articles", query: "", hitsPerPage: 8 }],
      });
      box.append(results[0].hits[0].title);
    },
    answers: { "/1/indexes/*": { json: { results: [{ hits: ARTICLES, nbHits: 8, page: 0 }] } } },
    calls: ["xhr /1/indexes/*/queries"],
  },
  {
    name: "meilisearch",
    imports: { Meilisearch: "Meilisearch" },
    load: "self",
    async start({ box, api, key }) {
      const { hits } = await new window.Meilisearch({ host: api, apiKey: key })
        .index("articles")
        .search("garden");
      box.append(hits[0].title);
    },
    answers: { "/indexes/*": { json: { hits: ARTICLES.slice(0, 4), query: "garden", processingTimeMs: 1 } } },
    calls: ["xhr /indexes/articles/search"],
  },
  {
    name: "typesense",
    files: ["dist/typesense.min.js"],
    load: "snippet",
    async start({ box, api, key }) {
      const client = new window.Typesense.SearchClient({ nodes: [{ url: api }], apiKey: key });
      const { hits } = await client
        .collections("articles")
        .documents()
        .search({ q: "*", query_by: "title" }, {});
      box.append(hits[0].document.title);
    },
    answers: { "/collections/*": { json: { found: 8, hits: ARTICLES.map((document) => ({ document })) } } },
    calls: ["xhr /collections/articles/documents/search"],
  },
  {
    name: "leaflet",
    files: ["dist/leaflet.js"],
    style: "dist/leaflet.css",
    start({ box, api, key }) {
      box.style.height = "200px";
      const map = window.L.map(box, { fadeAnimation: false }).setView([51.5, -0.1], 12);
      window.L.tileLayer(`${api}/tiles/{z}/{x}/{y}.svg?key=${key}&style=streets`).addTo(map);
    },
    answers: { "/tiles/*": "picture" },
    calls: ["image /tiles/12/2046/1361.svg"],
  },
  {
    name: "leaflet-geosearch",
    imports: { OpenStreetMapProvider: "OpenStreetMapProvider" },
    load: "self",
    async start({ box, api }) {
      const params = { "accept-language": navigator.language, limit: 1 };
      const provider = new window.OpenStreetMapProvider({ searchUrl: `${api}/search`, params });
      box.append((await provider.search({ query: "Market Square" }))[0].label);
    },
    answers: {
      "/search": {
        json: [
          {
            place_id: 4471,
            lat: "51.5",
            lon: "-0.1",
            display_name: "Market Square, Eastport",
            boundingbox: ["51.4", "51.6", "-0.2", "0"],
          },
        ],
      },
    },
    calls: ["xhr /search"],
  },
  {
    name: "i18next",
    imports: { i18next: "default" },
    more: `import Backend from "i18next-http-backend"; import Detector from "i18next-browser-languagedetector";
      window.i18next.use(Backend).use(Detector);`,
    load: "snippet",
    async start({ box, api, uuid }) {
      await window.i18next.init({
        fallbackLng: "en",
        detection: { caches: ["localStorage", "cookie"] },
        backend: { loadPath: `${api}/${uuid}/latest/{{lng}}/{{ns}}` },
      });
      if (window.i18next.exists("1")) box.append(window.i18next.t("1"));
    },
    answers: { "/*": { json: Object.fromEntries(ARTICLES.map(({ id, title }) => [id, title])) } },
    calls: ["xhr /{uuid}/latest/en/translation"],
  },
  {
    name: "unleash-proxy-client",
    imports: { UnleashClient: "UnleashClient" },
    load: "self",
    async start({ box, api, key }) {
      const options = {
        url: `${api}/api/frontend`,
        clientKey: key,
        appName: "website",
        disableMetrics: true,
      };
      const client = new window.UnleashClient(options);
      await client.start();
      if (client.isEnabled("gift-wrap")) box.append("Add gift wrap");
    },
    answers: {
      "/api/frontend": {
        json: {
          toggles: FLAGS.map((name) => ({
            name,
            enabled: true,
            variant: { name: "disabled", enabled: false },
          })),
        },
      },
    },
    calls: ["xhr /api/frontend"],
  },
  {
    name: "flagsmith",
    imports: { flagsmith: "default" },
    async start({ box, api, key }) {
      localStorage.guest ??= crypto.randomUUID();
      const user = { identity: localStorage.guest, traits: { language: navigator.language } };
      await window.flagsmith.init({ environmentID: key, api: `${api}/api/v1/`, cacheFlags: true, ...user });
      if (window.flagsmith.hasFeature("store-finder")) box.append("Find a store");
    },
    answers: {
      "/api/v1/identities/": {
        json: { traits: [], flags: FLAGS.map((name, id) => ({ feature: { id, name }, enabled: true })) },
      },
    },
    calls: ["xhr /api/v1/identities/"],
  },
  {
    name: "@growthbook/growthbook",
    imports: { GrowthBook: "GrowthBook" },
    load: "snippet",
    async start({ box, api, key }) {
      const client = new window.GrowthBook({ apiHost: api, clientKey: `sdk-${key}` });
      await client.init();
      if (client.isOn("saved-items")) box.append("Your saved items");
    },
    answers: {
      "/api/features/*": { json: { status: 200, features: byFlag(() => ({ defaultValue: true })) } },
    },
    calls: ["xhr /api/features/sdk-{key}"],
  },
  {
    name: "launchdarkly-js-client-sdk",
    files: ["dist/ldclient.min.js"],
    async start({ box, api, key }) {
      const options = { baseUrl: api, sendEvents: false, fetchGoals: false };
      const client = window.LDClient.initialize(key, { kind: "user", anonymous: true }, options);
      await client.waitForInitialization(30);
      if (client.variation("new-checkout")) box.append("Pay in one step");
    },
    answers: { "/sdk/evalx/*": { json: byFlag(() => ({ value: true, variation: 0, version: 12 })) } },
    calls: ["xhr /sdk/evalx/{key}/contexts/"],
  },
  {
    name: "graphql-request",
    imports: { graphqlRequest: "request" },
    async start({ box, api }) {
      const query = "query Latest($locale: String) { articles(locale: $locale) { id title summary } }";
      const { articles } = await window.graphqlRequest(`${api}/graphql`, query, {
        locale: navigator.language,
      });
      box.append(articles[0].title);
    },
    answers: { "/graphql": { json: { data: { articles: ARTICLES } } } },
    calls: ["xhr /graphql"],
  },
  {
    name: "@supabase/postgrest-js",
    imports: { PostgrestClient: "PostgrestClient" },
    load: "self",
    async start({ box, api, key }) {
      const client = new window.PostgrestClient(`${api}/rest/v1`, { headers: { apikey: key } });
      const { data } = await client.from("comments").select("*").eq("page", location.href).limit(3);
      box.append(data[0].summary);
    },
    answers: { "/rest/v1/*": { json: ARTICLES.slice(0, 3) } },
    calls: ["xhr /rest/v1/comments"],
  },
  {
    name: "pocketbase",
    files: ["dist/pocketbase.umd.js"],
    load: "snippet",
    async start({ box, api }) {
      const { items } = await new window.PocketBase(api)
        .collection("reviews")
        .getList(1, 5, { sort: "-created" });
      box.append(items[0].summary);
    },
    answers: {
      "/api/collections/*": { json: { page: 1, perPage: 5, totalItems: 5, items: ARTICLES.slice(0, 5) } },
    },
    calls: ["xhr /api/collections/reviews/records"],
  },
  {
    name: "@prismicio/client",
    imports: { createPrismic: "createClient" },
    async start({ box, api }) {
      const { results } = await window.createPrismic(`${api}/api/v2`).getByType("article", { pageSize: 8 });
      box.append(results[0].data.title);
    },
    answers: {
      "/api/v2": {
        json: { refs: [{ id: "master", ref: "ZfK3xhAAACIAq8Tn", label: "Master", isMasterRef: true }] },
      },
      "/api/v2/documents/search": {
        json: { page: 1, results: ARTICLES.map((data) => ({ type: "article", data })) },
      },
    },
    calls: ["xhr /api/v2", "xhr /api/v2/documents/search"],
  },
  {
    name: "storyblok-js-client",
    imports: { Storyblok: "default" },
    load: "self",
    async start({ box, api, key }) {
      const client = new window.Storyblok({ accessToken: key.slice(0, 24), endpoint: `${api}/v2` });
      const { data } = await client.get("cdn/stories/home", { version: "published", language: "en" });
      box.append(data.story.content.title);
    },
    answers: { "/v2/cdn/*": { json: { story: { name: "Home", content: ARTICLES[0] }, cv: 1772438400 } } },
    calls: ["xhr /v2/cdn/stories/home"],
  },
  {
    name: "@tryghost/content-api",
    files: ["umd/content-api.min.js"],
    load: "snippet",
    async start({ box, api, key }) {
      const client = new window.GhostContentAPI({ url: api, key: key.slice(0, 26), version: "v5.0" });
      box.append((await client.posts.browse({ limit: 8, include: "tags,authors" }))[0].title);
    },
    answers: { "/ghost/api/*": { json: { posts: ARTICLES, meta: { pagination: { page: 1, pages: 1 } } } } },
    calls: ["xhr /ghost/api/content/posts/"],
  },
  {
    name: "fetch-jsonp",
    imports: { fetchJsonp: "default" },
    load: "self",
    async start({ box, api, key }) {
      const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
      const query = new URLSearchParams({ lat: 51.5, lon: -0.1, units: "metric", zone, appid: key });
      const response = await window.fetchJsonp(`${api}/data/forecast?${query}`, { timeout: 30000 });
      box.append(`${(await response.json()).temperature} °C`);
    },
    answers: {
      "/data/forecast": { script: '{query:callback}({"temperature":14,"wind":18,"summary":"sunny spells"})' },
    },
    calls: ["script /data/forecast"],
  },
  {
    name: "pusher-js",
    files: ["dist/web/pusher.min.js"],
    load: "self",
    start({ box, host, key }) {
      const client = new window.Pusher(key, { cluster: "eu", wsHost: host, enabledTransports: ["ws"] });
      client.subscribe("live-scores");
      client.connection.bind("connected", () => box.append("Live scores are on"));
    },
    answers: {
      "/app/*": {
        greeting: JSON.stringify({
          event: "pusher:connection_established",
          data: JSON.stringify({ socket_id: "1204.5531", activity_timeout: 120 }),
        }),
      },
    },
    calls: ["websocket /app/{key}"],
  },
  {
    name: "phoenix",
    files: ["priv/static/phoenix.min.js"],
    load: "self",
    start({ box, host, key }) {
      localStorage.chat ??= crypto.randomUUID();
      const socket = new window.Phoenix.Socket(`wss://${host}/socket`, {
        params: { key, guest: localStorage.chat },
      });
      socket.onMessage(({ payload }) => box.append(payload.text ?? ""));
      socket.connect();
      socket.channel("support:lobby", { page: location.href }).join(60000);
    },
    answers: {
      "/socket/*": {
        greeting: JSON.stringify([null, null, "support:lobby", "say", { text: "How can we help?" }]),
      },
    },
    calls: ["websocket /socket/websocket"],
  },
  {
    name: "@stomp/stompjs",
    files: ["bundles/stomp.umd.min.js"],
    load: "snippet",
    start({ box, host }) {
      const client = new window.StompJs.Client({ brokerURL: `wss://${host}/ws` });
      client.onConnect = () => {
        client.subscribe("/topic/prices", ({ body }) => box.append(body));
        box.append("Prices update live");
      };
      client.activate();
    },
    answers: { "/ws": { greeting: "CONNECTED\nversion:1.2\nheart-beat:0,0\n\n\0" } },
    calls: ["websocket /ws"],
  },
];
