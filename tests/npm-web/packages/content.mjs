// What the sites and their services have to say.

export const ARTICLES = [
  [
    "Night trains return",
    "The sleeper to the capital runs again from May, with a dining car and room for bicycles.",
  ],
  [
    "A garden on the roof",
    "Forty tubs, one hose and a view of the harbour feed a whole staircase of neighbours.",
  ],
  ["Bread for beginners", "Flour, water, salt and a night in the fridge do nearly all of the work for you."],
  ["The ridge in two days", "Twenty-six kilometres, one hut and no signal between the pass and the lake."],
  [
    "Mending, not ending",
    "The repair café saved nine hundred kettles, lamps and coats from the tip last year.",
  ],
  ["Swimming in winter", "Regulars at the tidal pool explain how to get in, and when to get out again."],
  ["The last clockmaker", "She winds the town hall clock on Mondays, and has never once been late for it."],
  ["Owls of the old mill", "A camera in the rafters has followed the same pair through three springs."],
].map(([title, summary], index) => ({ id: index + 1, title, summary, published: `2026-02-1${index}` }));

export const PICTURE = `<svg xmlns="http://www.w3.org/2000/svg" width="256" height="256">
<path d="M0 0h256v256H0z" fill="#e6ecdf"/>
${Array.from({ length: 60 }, (_, n) => `<path d="M${n * 9 - 150} 0l${(n * 37) % 200} 256" stroke="#fff"/>`).join("\n")}
</svg>`;
