// A harmless widget: asks its own API for the weather, in the reader's language and units.
(async () => {
  const box = document.querySelector("[data-weather]");
  const units = localStorage.getItem("skycast-units") ?? "metric";
  const query = new URLSearchParams({ place: box.dataset.weather, units, days: 1, lang: navigator.language });
  const response = await fetch(`https://api.skycast.test/v2/forecast?${query}`);
  const { place, temperature, summary } = await response.json();
  box.textContent = `${place}: ${temperature} °C, ${summary}`;
})();
